#include "text/letter_case.h"

#include "text/characters.h"
#include "text/marks.h"

namespace rnnt::text {
namespace {

// A byte token may hold part of a character, which is no letter.
bool is_whole(int character, std::string_view bytes) { return character < 0x80 || bytes.size() > 1; }

}  // namespace

LetterCases::LetterCases(const int32_t* pairs, int64_t count) : pairs_(2 * count) {
  for (int64_t i = 0; i < count; ++i) {
    pairs_.find_or_add(kToSmall, pairs[2 * i], pairs[2 * i + 1]);
    // Text in capitals writes this letter as "SS" or keeps it, so it counts as having no case.
    if (pairs[2 * i + 1] != U'ß') pairs_.find_or_add(kToCapital, pairs[2 * i + 1], pairs[2 * i]);
  }
}

Case LetterCases::case_of(std::string_view text) const {
  bool has_small = false;
  bool has_capital = false;
  for_each_character(text, [&](int character, std::string_view bytes) {
    if (!is_whole(character, bytes)) return;
    has_small = has_small || pairs_.find(kToCapital, character) != kNone;
    has_capital = has_capital || pairs_.find(kToSmall, character) != kNone;
  });
  if (has_small) return has_capital ? Case::kMixed : Case::kSmall;
  return has_capital ? Case::kCapitals : Case::kCaseless;
}

// is_capital(the character before, or 0 at the start) chooses each letter's case.
template <class IsCapital>
std::string LetterCases::recased(std::string_view text, const IsCapital& is_capital) const {
  std::string result;
  size_t read = 0;
  int before = 0;
  for_each_character(text, [&](int character, std::string_view bytes) {
    const int other = pairs_.find(is_capital(before) ? kToCapital : kToSmall, character);
    if (other != kNone && is_whole(character, bytes)) {
      result += to_utf8(other);
    } else {
      result += bytes;
    }
    read += bytes.size();
    before = character;
  });
  return result += text.substr(read);
}

std::string LetterCases::in_case(std::string_view text, Case wanted) const {
  if (wanted != Case::kSmall && wanted != Case::kCapitals) return std::string(text);
  return recased(text, [=](int /*before*/) { return wanted == Case::kCapitals; });
}

std::array<std::string, 4> LetterCases::usual_forms(std::string_view text) const {
  return {in_case(text, Case::kSmall), recased(text, [](int before) { return before == 0; }),
          recased(text, [](int before) { return before <= ' ' || is_mark(before); }),
          in_case(text, Case::kCapitals)};
}

}  // namespace rnnt::text
