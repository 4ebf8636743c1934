#include "align/text_labels.h"

#include <algorithm>
#include <cinttypes>
#include <unordered_map>
#include <utility>

#include "core/failure.h"
#include "text/characters.h"
#include "text/respelling.h"
#include "threads/cancellation.h"

namespace rnnt::align {
namespace {

struct Part {
  std::string_view text;  // empty for a wildcard
  bool is_joined;         // no space lies between it and the part before
  size_t word;
};

struct TypedSegment {
  std::vector<text::WordBytes> words;
  std::vector<Part> parts;
};

class Labeller {
 public:
  Labeller(const text::Vocabulary& vocabulary, const Tokenizer& tokenizer)
      : vocabulary_(vocabulary), tokenizer_(tokenizer), space_(vocabulary.word_separator()) {}

  TextLabels run(const std::vector<std::string_view>& segments) {
    std::vector<TypedSegment> typed;
    typed.reserve(segments.size());
    for (const std::string_view segment : segments) typed.push_back(find_parts(segment));
    require_spellable(segments, typed);
    // The search would put the space between all units, so where some are joined it is a unit itself.
    spaces_are_units_ = space_ != kNone && std::any_of(typed.begin(), typed.end(), has_joined_letters);
    result_.space = spaces_are_units_ ? kNone : space_;
    for (const TypedSegment& segment : typed) add_segment(segment);
    return std::move(result_);
  }

 private:
  using Parts = std::vector<Part>::const_iterator;

  static bool is_wildcard(const Part& part) { return part.text.empty(); }

  static bool has_joined_letters(const TypedSegment& segment) {
    const auto are_joined = [](const Part& a, const Part& b) {
      return b.is_joined && !is_wildcard(a) && !is_wildcard(b);
    };
    return std::adjacent_find(segment.parts.begin(), segment.parts.end(), are_joined) != segment.parts.end();
  }

  TypedSegment find_parts(std::string_view typed) {
    TypedSegment segment{text::find_words(typed), {}};
    // A model with both cases does not write a heading in capitals.
    const bool is_shouted = segment.words.size() > 1 &&
                            vocabulary_.alphabet().letter_case() == text::Case::kMixed &&
                            !vocabulary_.has_only_words() && text::case_of(typed) == text::Case::kCapitals;
    for (size_t i = 0; i < segment.words.size(); ++i) {
      if (i % 256 == 0) cancellation_.fail_if_requested();
      const std::string_view word = segment.words[i].in(typed);
      const auto [known, is_new] =
          parts_of_.try_emplace(is_shouted ? text::usual_forms(word)[i == 0 ? 1 : 0] : std::string(word));
      if (is_new) known->second = text::respell(known->first, vocabulary_);
      bool is_joined = i > 0 && segment.words[i - 1].end == segment.words[i].begin;
      for (const std::string& part : known->second)
        segment.parts.push_back({part, std::exchange(is_joined, false), i});
    }
    return segment;
  }

  // Wildcards match anything, so a text of little else would get times that mean nothing.
  static void require_spellable(const std::vector<std::string_view>& segments,
                                const std::vector<TypedSegment>& typed) {
    int64_t spelt = 0;
    int64_t all = 0;
    std::string_view example;
    for (size_t s = 0; s < typed.size(); ++s) {
      for (const Part& part : typed[s].parts) {
        ++all;
        spelt += is_wildcard(part) ? 0 : 1;
        if (is_wildcard(part) && example.empty()) example = typed[s].words[part.word].in(segments[s]);
      }
    }
    if (5 * spelt >= all) return;
    fail(RNNT_INVALID_ARGUMENT,
         "the vocabulary can spell only %" PRId64 " of %" PRId64
         " words, and not %s. Is the model for this language and script? Numbers can be written out in words",
         spelt, all, text::quoted(example, '\'').c_str());
  }

  void add_segment(const TypedSegment& segment) {
    words_.clear();
    for (const text::WordBytes bytes : segment.words) words_.push_back({bytes});
    for (auto part = segment.parts.begin(); part != segment.parts.end();) {
      cancellation_.fail_if_requested();
      if (is_wildcard(*part)) {
        add_unit(*part++);
        continue;
      }
      const auto end = std::find_if(part, segment.parts.end(), is_wildcard);
      add_stretch(std::exchange(part, end), end);
    }
    result_.segment_offsets.push_back(units());
    // A word that shares a token with its neighbour becomes part of it.
    for (const PlacedWord& word : words_) {
      const bool is_first = static_cast<int64_t>(result_.words.size()) == result_.word_offsets.back();
      if (is_first || word.bytes.begin >= result_.words.back().bytes.end) {
        result_.words.push_back(word);
        continue;
      }
      PlacedWord& owner = result_.words.back();
      owner.bytes.end = std::max(owner.bytes.end, word.bytes.end);
      owner.end_unit = std::max(owner.end_unit, word.end_unit);
    }
    result_.word_offsets.push_back(static_cast<int64_t>(result_.words.size()));
  }

  // Spells the parts together, since a tokenizer's choice may depend on a word's neighbours.
  std::vector<int32_t> spell(Parts begin, Parts end) const {
    std::string whole;
    for (auto part = begin; part != end; ++part)
      whole.append(part == begin || part->is_joined ? "" : " ") += part->text;
    // A tokenizer drops what it cannot write, or gives <unk>, so its answer is checked.
    if (auto own = tokenizer_ ? tokenizer_(whole) : std::nullopt;
        own && vocabulary_.write(*own).text == whole)
      return *own;
    std::vector<int32_t> tokens;
    if (auto fewest = vocabulary_.spell(whole)) {
      tokens = std::move(*fewest);
    } else {  // The vocabulary has no space, or nothing but whole words.
      for (auto part = begin; part != end; ++part) {
        for (const int32_t token : vocabulary_.spell(part->text).value_or(std::vector<int32_t>()))
          tokens.push_back(token);
      }
    }
    // Models that mix characters with pieces put no mark before a character.
    if (text::is_unspaced(text::first_character(whole).code) && width(tokens[0]) == 0)
      tokens.erase(tokens.begin());
    return tokens;
  }

  void add_stretch(Parts begin, Parts end) {
    const std::vector<int32_t> tokens = spell(begin, end);
    auto token = tokens.begin();
    int64_t missing = 0;  // the bytes of the parts so far that no token has written yet
    size_t owner = begin->word;
    for (auto part = begin; part != end; ++part) {
      if (missing < 0) {  // The last token reaches into this part, so the two share a unit.
        words_[owner].bytes.end = words_[part->word].bytes.end;
      } else {
        owner = part->word;
        add_unit(*part);
      }
      for (missing += static_cast<int64_t>(part->text.size()); missing > 0 && token != tokens.end();
           ++token) {
        missing -= width(*token);
        if (*token != space_) add_label(*token);
      }
    }
  }

  void add_unit(const Part& part) {
    if (spaces_are_units_ && !part.is_joined && units() > result_.segment_offsets.back()) {
      result_.unit_offsets.push_back(result_.unit_offsets.back());
      add_label(space_);
    }
    PlacedWord& word = words_[part.word];
    if (word.end_unit == 0) word.first_unit = units();
    result_.unit_offsets.push_back(result_.unit_offsets.back());
    word.end_unit = units();
  }

  void add_label(int token) {
    result_.labels.push_back(token);
    ++result_.unit_offsets.back();
  }

  int units() const { return static_cast<int>(result_.unit_offsets.size()) - 1; }

  int64_t width(int token) const {
    const std::string_view spelling = vocabulary_.spelling(token);
    return std::count_if(spelling.begin(), spelling.end(), [](char byte) { return byte != ' '; });
  }

  const text::Vocabulary& vocabulary_;
  const Tokenizer& tokenizer_;
  int space_;
  bool spaces_are_units_ = false;
  threads::Cancellation cancellation_;
  std::unordered_map<std::string, std::vector<std::string>> parts_of_;
  std::vector<PlacedWord> words_;  // of one segment
  TextLabels result_;
};

}  // namespace

TextLabels label_text(const std::vector<std::string_view>& segments, const text::Vocabulary& vocabulary,
                      const Tokenizer& tokenizer) {
  return Labeller(vocabulary, tokenizer).run(segments);
}

}  // namespace rnnt::align
