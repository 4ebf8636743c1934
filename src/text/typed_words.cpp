#include "text/typed_words.h"

#include <algorithm>

#include "text/letter_case.h"
#include "text/marks.h"

namespace rnnt::text {
namespace {

bool has_only(std::string_view word, std::string_view characters) {
  return !word.empty() && word.find_first_not_of(characters) == std::string_view::npos;
}

bool is_clock(std::string_view word) {
  word = trim_marks(word.substr(0, word.find_last_not_of('>') + 1).substr(word[0] == '<' ? 1 : 0));
  return has_only(word, "0123456789:.,;-") && word.find(':') != std::string_view::npos;
}

// As in "km" and "Mrs". Only these two alphabets are known to write every vowel.
bool lacks_vowel(std::string_view word) {
  return !any_character(word, [](int character) {
    const int base = small_letter(static_cast<int>(decomposed(std::u32string(1, character))[0]));
    const bool is_known = is_ascii_letter(base) || (base >= 0x430 && base <= 0x44f);
    return !is_silent(kind_of(character)) && (!is_known || is_among(U"aeiouyаеиоуыэюя", base));
  });
}

bool is_short_form(std::string_view word, bool is_last, bool is_shouted) {
  constexpr size_t kLongestAbbreviation = 5;
  const std::string_view core = trim_marks(word);
  const auto is_numeral = [](int character) {
    return kind_of(character) == kDigit || kind_of(character) == kSymbol;
  };
  if (any_character(word, is_numeral)) return true;
  if (core.empty() || any_character(core, is_unspaced)) return false;
  const size_t length = to_characters(core).size();
  const bool has_stop = word.substr(core.data() + core.size() - word.data(), 1) == ".";
  const bool is_roman =
      has_only(core.substr(0, core.find_first_of("'’")), "IVXLCDM") || has_only(core, "ivx");
  const bool is_acronym = !is_shouted && length > 1 && case_of(core) == Case::kCapitals;
  return is_roman || is_acronym || lacks_vowel(core) || core.find_first_of("./") != std::string_view::npos ||
         (has_stop && (is_last ? core == "etc" : length <= kLongestAbbreviation));
}

class Reader {
 public:
  explicit Reader(std::string_view segment)
      : segment_(segment), is_shouted_(case_of(segment) == Case::kCapitals) {
    for (const WordBytes bytes : find_words(segment)) words_.push_back({bytes});
  }

  std::vector<TypedWord> run() {
    bool opens_turn = true;
    for (size_t i = 0; i < words_.size();) {
      opens_turn = opens_turn || follows_line_end(i);
      const size_t in_brackets = words_in_brackets(i);
      const size_t note = in_brackets > 0 ? in_brackets : opens_turn ? words_of_heading(i) : 0;
      words_[i].note_words = static_cast<int>(note);
      for (const size_t end = i + std::max<size_t>(note, 1); i < end; ++i) {
        words_[i].is_short_form = is_short_form(word(i), i + 1 == words_.size(), is_shouted_);
        words_[i].is_time_stamp =
            is_clock(word(i)) &&
            (in_brackets > 0 || word(i)[0] == '0' || std::count(word(i).begin(), word(i).end(), ':') > 1) &&
            note > 0;
      }
      const std::string_view last = word(i - 1);
      opens_turn = (opens_turn && (note > 0 || trim_marks(last).empty() || last == ">>")) ||
                   is_among(U".?!…。？！", last_character(last).code);
    }
    return std::move(words_);
  }

 private:
  std::string_view word(size_t i) const { return words_[i].bytes.in(segment_); }

  bool follows_line_end(size_t i) const {
    return i > 0 && WordBytes{words_[i - 1].bytes.end, words_[i].bytes.begin}.in(segment_).find_first_of(
                        "\r\n") != std::string_view::npos;
  }

  size_t words_in_brackets(size_t first) const {
    constexpr size_t kLongestNote = 64;
    constexpr std::u32string_view kOpening = U"([{<*（【［〔♪";
    constexpr std::u32string_view kClosing = U")]}>*）】］〕♪";
    const Character opening = first_character(word(first));
    const size_t kind = kOpening.find(opening.code);
    if (kind == std::u32string_view::npos) return 0;
    const std::string closing = to_utf8(static_cast<int>(kClosing[kind]));
    for (size_t i = first; i < std::min(words_.size(), first + kLongestNote); ++i) {
      if (word(i).find(closing, i == first ? opening.bytes.size() : 0) != std::string_view::npos)
        return i + 1 - first;
    }
    return 0;
  }

  // A time stamp; a speaker's name before a colon, a bracket or a time stamp; or one in capitals.
  size_t words_of_heading(size_t first) const {
    constexpr size_t kLongestName = 6;
    if (is_clock(word(first))) return 1;
    size_t capitals = 0;
    for (size_t i = first; i + 1 < std::min(words_.size(), first + kLongestName + 1); ++i) {
      if (is_among(U":：", last_character(word(i)).code) || word(i + 1) == ":") return i + 1 - first;
      const bool is_named = case_of(word(i)) != Case::kSmall;
      if (is_named && (is_clock(word(i + 1)) || words_in_brackets(i + 1) > 0 || follows_line_end(i + 1)) &&
          i - first < 3 && case_of(word(first)) != Case::kSmall)
        return i + 1 - first;
      if (capitals == i - first && !is_shouted_ && word(i).size() > 1 && case_of(word(i)) == Case::kCapitals)
        ++capitals;
    }
    return capitals;
  }

  std::string_view segment_;
  bool is_shouted_;
  std::vector<TypedWord> words_;
};

}  // namespace

std::vector<TypedWord> read_typed_words(std::string_view segment) { return Reader(segment).run(); }

}  // namespace rnnt::text
