// Capitals and small letters. The pairs come from the caller, since Unicode's tables belong to the bindings.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "core/edge_table.h"

namespace rnnt::text {

// The letters that a text has.
enum class Case { kCaseless, kSmall, kCapitals, kMixed };

class LetterCases {
 public:
  LetterCases() = default;
  // `count` pairs of a capital and its small letter.
  LetterCases(const int32_t* pairs, int64_t count);

  Case case_of(std::string_view text) const;

  // Equal for all cases of one letter.
  int fold(int character) const {
    const int small = pairs_.find(kToSmall, character);
    return small != kNone ? small : character == int{U'ς'} ? int{U'σ'} : character;
  }

  // Any other case than kSmall and kCapitals leaves the text as it is.
  std::string in_case(std::string_view text, Case wanted) const;

  // In small letters, with a capital first, with a capital after each space and mark too, and in capitals.
  std::array<std::string, 4> usual_forms(std::string_view text) const;

 private:
  static constexpr int kToSmall = 0;
  static constexpr int kToCapital = 1;

  template <class IsCapital>
  std::string recased(std::string_view text, const IsCapital& is_capital) const;

  EdgeTable pairs_;
};

}  // namespace rnnt::text
