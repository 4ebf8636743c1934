#include "text/letter_case.h"

#include "text/characters.h"
#include "text/marks.h"

namespace rnnt::text {
namespace {

// is_capital(the character before, or 0 at the start) chooses each letter's case.
template <class IsCapital>
std::string recased(std::string_view text, const IsCapital& is_capital) {
  std::string result;
  for (int before = 0; !text.empty();) {
    const Character own = first_character(text);
    text.remove_prefix(own.bytes.size());
    int changed = is_capital(before) ? capital(own.code) : small_letter(own.code);
    const bool is_final_sigma = own.code == U'Σ' && changed != own.code && kind_of(before) == kLetter &&
                                (text.empty() || kind_of(first_character(text).code) != kLetter);
    if (is_final_sigma) changed = U'ς';
    result += to_utf8(changed);
    before = own.code;
  }
  return result;
}

}  // namespace

Case case_of(std::string_view text) {
  const bool has_small = any_character(text, [](int character) { return capital(character) != character; });
  const bool has_capital =
      any_character(text, [](int character) { return small_letter(character) != character; });
  if (has_small) return has_capital ? Case::kMixed : Case::kSmall;
  return has_capital ? Case::kCapitals : Case::kCaseless;
}

Case CaseCount::usual() const {
  const auto count = [&](Case own) { return counts_[static_cast<int>(own)]; };
  const int64_t cased = count(Case::kSmall) + count(Case::kCapitals) + count(Case::kMixed);
  if (cased == 0) return Case::kCaseless;
  for (const Case own : {Case::kSmall, Case::kCapitals}) {
    if (100 * count(own) > 98 * cased) return own;
  }
  return Case::kMixed;
}

std::string in_case(std::string_view text, Case wanted) {
  if (wanted != Case::kSmall && wanted != Case::kCapitals) return std::string(text);
  return recased(text, [=](int /*before*/) { return wanted == Case::kCapitals; });
}

std::array<std::string, 4> usual_forms(std::string_view text) {
  return {in_case(text, Case::kSmall), recased(text, [](int before) { return before == 0; }),
          recased(text, [](int before) { return before <= ' ' || is_mark(before); }),
          in_case(text, Case::kCapitals)};
}

}  // namespace rnnt::text
