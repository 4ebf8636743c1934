// The edge of the C ABI, which no exception crosses, but for the end of a thread.
#pragma once

#include "core/failure.h"

#ifdef _WIN32
// The linker exports what cmake/rnnt.map names.
#define RNNT_EXPORT extern "C"
#else
#define RNNT_EXPORT extern "C" __attribute__((visibility("default")))
#endif

namespace rnnt::api {

// Keeps the message of the exception being handled for rnnt_last_error.
rnnt_status report_current_exception() noexcept;

template <class Body>
rnnt_status guarded(const Body& body) {
  try {
    body();
    return RNNT_SUCCESS;
  } catch (...) {
    if (is_thread_ending()) throw;
    return report_current_exception();
  }
}

}  // namespace rnnt::api
