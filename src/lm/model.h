// What a search asks of an n-gram model, whatever its format.
//
//   Context context = model.sentence_start(), next;
//   total += model.score(context, model.find(word), next);  // for each word; then context = next
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace rnnt::lm {

constexpr int kMaxOrder = 10;
constexpr double kLogOf10 = 2.302585092994046;

using WordId = uint32_t;
constexpr WordId kUnknownWord = 0;

// The model's state: the words before the next one, newest first, as far back as they can matter.
struct Context {
  uint32_t length = 0;
  WordId words[kMaxOrder - 1];
  float backoffs[kMaxOrder - 1];  // [i] is the back-off weight of the i + 1 newest words
};

struct Size {
  int64_t words, entries;
  int64_t word_bytes;  // of all spellings, with a terminator for each
};

class Model {
 public:
  virtual ~Model() = default;

  virtual int order() const = 0;
  virtual Size size() const = 0;

  // kUnknownWord if the model lacks the word.
  virtual WordId find(std::string_view word) const = 0;

  // log10 P(word | context). `word` comes from find(), and `next` is not `context`. A corrupt binary file can
  // make the result any number, NaN too.
  virtual float score(const Context& context, WordId word, Context& next) const = 0;

  // Every word's spelling, valid while the model lives. Empty if the file has none.
  virtual std::vector<std::string_view> words() const = 0;

  Context sentence_start() const {
    Context next;
    score(Context{}, find("<s>"), next);
    return next;
  }
};

}  // namespace rnnt::lm
