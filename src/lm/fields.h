// The fields of a line of text, and numbers in them whatever the locale.
#pragma once

#include <algorithm>
#include <cmath>
#include <iterator>
#include <optional>

#include "lm/bytes.h"

namespace rnnt::lm {

inline bool is_separator(char byte) { return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n'; }

// The line must end with a line feed, and seven more bytes must be readable.
class Fields {
 public:
  explicit Fields(const char* line) : at_(line) {}

  // Empty at the end of the line.
  std::string_view next() {
    while (*at_ == ' ' || *at_ == '\t' || *at_ == '\r') ++at_;
    const char* start = at_;
    while (!is_separator(*(at_ = next_control_or_space(at_)))) ++at_;
    const std::string_view field(start, at_ - start);
    at_ += *at_ != '\n';
    return field;
  }

 private:
  static const char* next_control_or_space(const char* at) {
    constexpr uint64_t kEachByte = 0x0101010101010101;
    for (;; at += 8) {
      const auto bytes = load<uint64_t>(at);
      const uint64_t low_bytes = (bytes - kEachByte * (' ' + 1)) & ~bytes & kEachByte * 0x80;
      if (low_bytes != 0) return at + __builtin_ctzll(low_bytes) / 8;
    }
  }

  const char* at_;
};

inline bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

// Removes a leading sign, and returns whether it was a minus.
inline bool take_sign(std::string_view& text) {
  const bool is_negative = !text.empty() && text[0] == '-';
  if (is_negative || (!text.empty() && text[0] == '+')) text.remove_prefix(1);
  return is_negative;
}

// Digits and nothing else, at most 18 of them.
inline std::optional<int64_t> parse_count(std::string_view text) {
  if (text.empty() || text.size() > 18 || !std::all_of(text.begin(), text.end(), is_digit))
    return std::nullopt;
  int64_t count = 0;
  for (const char digit : text) count = count * 10 + (digit - '0');
  return count;
}

inline bool spells_infinity(std::string_view text) {
  const auto is_same_letter = [](char given, char lower) { return (given | 0x20) == lower; };
  return (text.size() == 3 || text.size() == 8) &&
         std::equal(text.begin(), text.end(), "infinity", is_same_letter);
}

// A decimal number or an infinity. Anything else gives NaN.
inline float parse_real(std::string_view text) {
  static constexpr double kPowers[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12};
  constexpr int64_t kFull = 100'000'000'000'000'000;  // later digits are far below a float's precision
  const float sign = take_sign(text) ? -1 : 1;
  int64_t digits = 0, exponent = 0;
  size_t at = 0;
  for (; at < text.size() && is_digit(text[at]); ++at)
    digits < kFull ? digits = digits * 10 + (text[at] - '0') : ++exponent;
  const bool has_point = at < text.size() && text[at] == '.';
  for (at += has_point; at < text.size() && is_digit(text[at]); ++at) {
    if (digits >= kFull) continue;
    digits = digits * 10 + (text[at] - '0');
    --exponent;
  }
  if (at == size_t{has_point}) return spells_infinity(text) ? sign * INFINITY : NAN;
  if (at < text.size()) {
    if (text[at] != 'e' && text[at] != 'E') return NAN;
    text.remove_prefix(at + 1);
    const bool is_negative = take_sign(text);
    const std::optional<int64_t> written = parse_count(text);
    if (!written) return NAN;
    exponent += is_negative ? -*written : *written;
  }
  const double power = exponent <= 0 && -exponent < static_cast<int64_t>(std::size(kPowers))
                           ? kPowers[-exponent]
                           : std::pow(10.0, std::clamp<int64_t>(-exponent, -200, 200));
  return sign * static_cast<float>(static_cast<double>(digits) / power);
}

}  // namespace rnnt::lm
