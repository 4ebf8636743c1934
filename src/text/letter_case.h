// Capitals and small letters.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "text/unicode.h"

namespace rnnt::text {

// The letters that a text has.
enum class Case { kCaseless, kSmall, kCapitals, kMixed };

Case case_of(std::string_view text);

// Finds the case of nearly all of many texts, such as a vocabulary's tokens.
class CaseCount {
 public:
  void add(std::string_view text) { ++counts_[static_cast<int>(case_of(text))]; }
  Case usual() const;

 private:
  std::array<int64_t, 4> counts_{};
};

// Equal for all cases of one letter.
inline int fold(int character) { return character == int{U'ς'} ? int{U'σ'} : small_letter(character); }

// Any other case than kSmall and kCapitals leaves the text as it is.
std::string in_case(std::string_view text, Case wanted);

// In small letters, with a capital first, with a capital after each space and mark too, and in capitals.
std::array<std::string, 4> usual_forms(std::string_view text);

}  // namespace rnnt::text
