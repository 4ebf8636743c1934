#include "core/numbers.h"

#ifdef _LIBCPP_VERSION
#include <cerrno>
#include <clocale>
#include <cmath>
#include <cstdlib>
#include <new>
#include <string>
#ifdef __APPLE__
#include <xlocale.h>
#endif

namespace rnnt {

bool parse_number(std::string_view text, double& number) {
  // strtod also takes these, and from_chars does not.
  if (text.empty() || text[0] == '+' || text.find_first_of(" \t\n\v\f\rxX") != std::string_view::npos)
    return false;
  static const locale_t kPlainLocale = newlocale(LC_ALL_MASK, "C", nullptr);
  if (kPlainLocale == nullptr) throw std::bad_alloc();

  const std::string terminated(text);
  char* end = nullptr;
  errno = 0;
  number = strtod_l(terminated.c_str(), &end, kPlainLocale);
  const bool is_out_of_range = errno == ERANGE && (number == 0 || std::isinf(number));
  return !is_out_of_range && end == terminated.c_str() + terminated.size();
}

}  // namespace rnnt
#endif
