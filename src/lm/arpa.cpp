#include "lm/arpa.h"

#include <cinttypes>

#include "core/failure.h"
#include "lm/builder.h"
#include "lm/fields.h"
#include "text/characters.h"

namespace rnnt::lm {
namespace {

constexpr int64_t kMostWords = UINT32_MAX - 1;

using text::quoted;

class ArpaReader {
 public:
  explicit ArpaReader(Input& input) : input_(input) {}

  std::shared_ptr<const Model> read() {
    skip_prose();
    read_counts();
    Builder builder(order_, input_.cancellation());
    for (int n = 1; n <= order_; ++n) {
      expect("\\" + std::to_string(n) + "-grams:");
      read_section(n, builder);
      if (n == 1) require_sentence_marks(builder);
    }
    expect("\\end\\");
    return builder.finish();
  }

 private:
  [[noreturn]] void refuse(const std::string& cause) const {
    fail(RNNT_INVALID_ARGUMENT, "line %" PRId64 ": %s%s", input_.line_number(),
         input_.is_line_cut_off() ? "the file is cut off in this line: " : "", cause.c_str());
  }

  // Moves to the next line that is not blank.
  void advance() {
    do {
      const char* line = input_.next_line();
      if (line == nullptr) {
        fail(RNNT_INVALID_ARGUMENT, "line %" PRId64 ": the file is cut off here, before \\end\\",
             input_.line_number());
      }
      rest_ = Fields(line);
      first_ = rest_.next();
    } while (first_.empty());
  }

  void expect(const std::string& heading) const {
    if (first_ != heading) refuse("expected " + heading + " but found " + quoted(first_));
  }

  void skip_prose() {
    while (const char* line = input_.next_line()) {
      Fields fields(line);
      const std::string_view first = fields.next();
      if (first == "\\data\\" && fields.next().empty()) return;
      if (first.find('\0') != std::string_view::npos) break;
    }
    fail(RNNT_INVALID_ARGUMENT,
         "the file is neither a KenLM binary nor ARPA text, which has a \\data\\ line");
  }

  void read_counts() {
    for (advance(); first_ == "ngram"; advance()) {
      const std::string start = std::to_string(order_ + 1) + "=";
      std::string counted;
      for (auto field = rest_.next(); !field.empty(); field = rest_.next()) counted += field;
      const auto count =
          counted.rfind(start, 0) == 0 ? parse_count(counted.substr(start.size())) : std::nullopt;
      if (!count) refuse("expected ngram " + start + "COUNT but found " + text::quoted("ngram " + counted));
      if (order_ == kMaxOrder)
        refuse("the order is above " + std::to_string(kMaxOrder) + ", which is the limit");
      if (order_ == 0 && *count > kMostWords)
        refuse("there are more than " + std::to_string(kMostWords) + " words");
      counts_[++order_] = *count;
    }
    if (order_ == 0) refuse("expected ngram 1=COUNT but found " + quoted(first_));
  }

  // How many entries to reserve: the header's count, if the bytes or the entries seen so far make it
  // credible. Else that count divided by a power of 8, so that the last rehash copies only a small table.
  int64_t credible_count(int n, int64_t seen) const {
    constexpr int64_t kGrowth = 8;
    const auto could_fit = static_cast<int64_t>(input_.proven_bytes() / (2 * n + 2));
    int64_t count = counts_[n];
    while (count > std::max(could_fit, (seen + 1) * kGrowth)) count = (count + kGrowth - 1) / kGrowth;
    return count;
  }

  void read_section(int n, Builder& builder) {
    Entry batch[Builder::kBatch];
    int batched = 0;
    int64_t seen = 0, capacity = 0;
    for (advance(); first_[0] != '\\'; advance(), ++seen) {
      if (seen == counts_[n]) refuse("there are more than the " + announced(n));
      if (seen == capacity) builder.reserve(n, capacity = credible_count(n, seen));
      if (n == 1) {
        read_word(builder);
        continue;
      }
      read_entry(n, builder, batch[batched]);
      if (++batched == Builder::kBatch) builder.add(n, batch, std::exchange(batched, 0));
    }
    if (batched > 0) builder.add(n, batch, batched);
    if (seen < counts_[n])
      refuse("the section ends after " + std::to_string(seen) + " of the " + announced(n));
  }

  std::string announced(int n) const {
    return std::to_string(counts_[n]) + " " + std::to_string(n) + "-grams that the header announces";
  }

  void read_word(Builder& builder) {
    const float probability = read_probability();
    const std::string_view word = next_word(1);
    if (word.find('\0') != std::string_view::npos) refuse("the word " + quoted(word) + " has a NUL byte");
    builder.add_word(word, {probability, read_backoff()});
  }

  void read_entry(int n, const Builder& builder, Entry& entry) {
    entry.weights.probability = read_probability();
    for (int age = n - 1; age >= 0; --age) {
      const std::string_view word = next_word(n);
      const std::optional<WordId> id = builder.find(word);
      if (!id) refuse("the word " + quoted(word) + " is not among the 1-grams");
      entry.words[age] = *id;
    }
    entry.weights.backoff = read_backoff();
  }

  std::string_view next_word(int n) {
    const std::string_view word = rest_.next();
    if (word.empty()) refuse("too few words for a " + std::to_string(n) + "-gram");
    return word;
  }

  float read_probability() const {
    constexpr float kRounding = 1e-3F;  // IRSTLM's leaves some a little above 0
    const float value = number(first_, "probability");
    if (value > kRounding)
      refuse("the log10 probability " + quoted(first_) +
             " is above 0; is it a plain probability, or is its sign lost?");
    return value;
  }

  float read_backoff() {
    const std::string_view field = rest_.next();
    if (field.empty()) return 0;
    const float backoff = number(field, "back-off");
    const std::string_view extra = rest_.next();
    if (!extra.empty()) refuse(quoted(extra) + " follows the back-off");
    return backoff;
  }

  float number(std::string_view field, const char* meaning) const {
    const float value = parse_real(field);
    if (!(value < INFINITY))
      refuse(std::string("expected a log10 ") + meaning + " but found " + quoted(field));
    return value;
  }

  void require_sentence_marks(const Builder& builder) const {
    for (const char* mark : {"<s>", "</s>"}) {
      if (!builder.find(mark)) refuse(std::string("the 1-grams end without ") + mark);
    }
  }

  Input& input_;
  std::string_view first_;  // the current line's first field
  Fields rest_{nullptr};
  int order_ = 0;
  int64_t counts_[kMaxOrder + 1] = {};
};

}  // namespace

std::shared_ptr<const Model> read_arpa(Input& input) { return ArpaReader(input).read(); }

}  // namespace rnnt::lm
