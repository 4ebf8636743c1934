#include "core/failure.h"

#include <cstdarg>
#include <cstdio>

namespace rnnt {

void fail(rnnt_status status, const char* format, ...) {
  Failure failure{status, {}};
  va_list values;
  va_start(values, format);
  std::vsnprintf(failure.message, sizeof failure.message, format, values);
  va_end(values);
  throw Failure(failure);
}

}  // namespace rnnt
