#include "text/line_breaks.h"

#include <algorithm>

#include "text/letter_case.h"
#include "text/marks.h"

namespace rnnt::text {
namespace {

constexpr double kAfterSentence = 0.5;
constexpr double kAfterClause = 0.7;
constexpr double kBetweenWords = 1.4;
constexpr double kWithinPhrase = 2.6;
constexpr double kWithinWord = 200;

constexpr std::u32string_view kClosers = U"\"')]»”’」』）";
constexpr std::u32string_view kSentenceEnds = U".?!…。؟।？！";
constexpr std::u32string_view kClauseEnds = U",;:—–、،，；：";
constexpr std::u32string_view kNeverFirst =
    U"ぁぃぅぇぉっゃゅょゎゕゖァィゥェォッャュョヮヵヶーゝゞヽヾ々んンะาำๅๆฯະາຳໆ";
constexpr std::u32string_view kLeadingVowels = U"เแโใไເແໂໃໄ";
// Those that have a vowel; "Dr" and "Mrs" need no list.
constexpr std::string_view kTitles[] = {"prof", "rev", "gen",  "capt", "col", "sen",  "gov",
                                        "hon",  "mme", "mlle", "sra",  "dra", "dott", "sig",
                                        "fig",  "vol", "ul",   "ул",   "им",  "проф"};

bool within(int character, int first, int last) { return character >= first && character <= last; }
bool is_hiragana(int character) { return within(character, 0x3040, 0x309f); }

int last_mark(std::string_view text) {
  while (!text.empty()) {
    const Character last = last_character(text);
    if (!is_among(kClosers, last.code) && kind_of(last.code) != kSpace) return last.code;
    text.remove_suffix(last.bytes.size());
  }
  return 0;
}

bool is_capitalised(std::string_view word) {
  word = trim_marks(word);
  return !word.empty() && small_letter(first_character(word).code) != first_character(word).code;
}

// A title, an initial, or the like of "e.g.". Its full stop ends no sentence.
bool is_abbreviation(std::string_view word, std::string_view next) {
  const std::string core = in_case(trim_marks(word), Case::kSmall);
  if (word.back() != '.' || core.empty()) return false;
  const Kind first = kind_of(first_character(core).code);
  const bool is_initial =
      first_character(core).bytes.size() == core.size() && first == kLetter && core != "i";
  const bool lacks_vowel =
      first == kLetter && is_ascii(core) && core.find_first_of("aeiouy") == std::string::npos;
  const bool goes_on =
      is_capitalised(word) && kind_of(first_character(next).code) == kDigit && core.size() <= 3;
  return is_initial || lacks_vowel || goes_on || (first == kLetter && core.find('.') != std::string::npos) ||
         std::count(std::begin(kTitles), std::end(kTitles), core) > 0;
}

// No dictionary says where the words are, but the scripts show some of their edges.
double cost_without_space(std::string_view before, std::string_view after) {
  const int last = last_character(before).code;
  const int next = first_character(after).code;
  if (is_among(kNeverFirst, next) || is_among(kLeadingVowels, last) || is_among(U"ัັ", last) ||
      after.find("์") != std::string_view::npos)
    return kWithinWord;
  if (is_among(U"っッ", last)) return kWithinWord / 2;
  const bool ends_word = is_among(kLeadingVowels, next) || is_among(U"ะำๆະຳໆ་", last) ||
                         (is_hiragana(last) && !is_hiragana(next)) || last == U'を' || last == U'的';
  if (ends_word) return kBetweenWords;
  return is_ideograph(last) && is_ideograph(next) ? (kBetweenWords + kWithinPhrase) / 2 : 2 * kWithinPhrase;
}

double cost_between(std::string_view before, std::string_view gap, std::string_view after, int mark) {
  if (is_abbreviation(before, after)) return 2 * kWithinPhrase;
  if (is_among(kSentenceEnds, mark)) return kAfterSentence;
  if (is_among(kClauseEnds, mark)) return kAfterClause;
  if (gap.empty()) return cost_without_space(before, after);
  if (gap == "\u00a0" || gap == "\u202f") return kWithinWord;
  if (is_unspaced(last_character(before).code)) return kAfterClause;
  const bool is_name = is_capitalised(before) && is_capitalised(after) && case_of(before) == Case::kMixed;
  return is_name || kind_of(last_character(before).code) == kDigit ? kWithinPhrase : kBetweenWords;
}

}  // namespace

LineBreak break_between(std::string_view text, WordBytes before, WordBytes after) {
  const std::string_view gap = WordBytes{before.end, after.begin}.in(text);
  size_t place = after.begin;
  bool begins_line = false;
  WordBytes previous = before;
  std::vector<WordBytes> words = find_words(gap);
  words.push_back({gap.size(), gap.size()});
  for (WordBytes word : words) {
    word = {word.begin + before.end, word.end + before.end};
    begins_line =
        WordBytes{previous.end, word.begin}.in(text).find_first_of("\r\n") != std::string_view::npos;
    const std::string_view unspoken = word.in(text);
    // A speaker's name or a note after a sentence belongs with the next.
    const bool is_heading =
        !trim_marks(unspoken).empty() && is_among(kSentenceEnds, last_mark(previous.in(text)));
    place = word.begin;
    if (begins_line || is_heading ||
        (!unspoken.empty() && trim_marks(unspoken).empty() && opens(unspoken, previous.in(text))))
      break;
    previous = word;
  }
  const double cost =
      cost_between(before.in(text), gap, after.in(text), last_mark(WordBytes{before.begin, place}.in(text)));
  // Text that is wrapped at some column has line ends within its sentences.
  const bool begins_turn = place < after.begin || is_among(U"-–—", first_character(after.in(text)).code);
  return {place, cost, begins_line && (begins_turn || cost <= kAfterSentence)};
}

int64_t width_of(std::string_view text) {
  int64_t width = 0;
  bool follows_space = false;
  for_each_character(text, [&](int character, std::string_view /*bytes*/) {
    const Kind kind = kind_of(character);
    const bool is_wide = within(character, 0x1100, 0x115f) || within(character, 0x2e80, 0xa4cf) ||
                         within(character, 0xac00, 0xd7a3) || within(character, 0xff01, 0xff60) ||
                         within(character, 0x1f300, 0x1faff) || is_ideograph(character);
    width += kind == kSpace                       ? (follows_space ? 0 : 1)
             : kind == kAccent || kind == kFormat ? 0
             : is_wide                            ? 2
                                                  : 1;
    follows_space = kind == kSpace;
  });
  return width;
}

}  // namespace rnnt::text
