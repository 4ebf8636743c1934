// Numbers from text, whatever the locale.
#pragma once

#include <charconv>
#include <string_view>

namespace rnnt {

// Whether all of `text` is a number in the type's range. It takes no space or plus sign before it.
template <class Number>
bool parse_number(std::string_view text, Number& number) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size();
}

#ifdef _LIBCPP_VERSION
// Apple's libc++ has from_chars of a double only from macOS 26.
bool parse_number(std::string_view text, double& number);
#endif

}  // namespace rnnt
