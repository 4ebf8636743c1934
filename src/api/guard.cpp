#include "api/guard.h"

#include <cstdio>
#include <exception>
#include <new>

namespace rnnt::api {
namespace {

thread_local char last_error[kMessageBytes];

rnnt_status report(rnnt_status status, const char* message) {
  std::snprintf(last_error, sizeof last_error, "%s", message);
  return status;
}

}  // namespace

rnnt_status report_current_exception() noexcept {
  try {
    throw;
  } catch (const Failure& failure) {
    return report(failure.status, failure.message);
  } catch (const std::bad_alloc&) {
    return report(RNNT_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return report(RNNT_INTERNAL_ERROR, error.what());
  } catch (...) {
    return report(RNNT_INTERNAL_ERROR, "unknown exception");
  }
}

}  // namespace rnnt::api

RNNT_EXPORT const char* rnnt_last_error() { return rnnt::api::last_error; }

RNNT_EXPORT const char* rnnt_status_string(rnnt_status status) {
  switch (status) {
    case RNNT_SUCCESS: return "success";
    case RNNT_INVALID_ARGUMENT: return "invalid argument";
    case RNNT_BUFFER_TOO_SMALL: return "buffer too small";
    case RNNT_UNSUPPORTED: return "unsupported combination";
    case RNNT_GPU_UNAVAILABLE: return "no GPU available";
    case RNNT_GPU_ERROR: return "GPU error";
    case RNNT_OUT_OF_MEMORY: return "out of memory";
    case RNNT_INTERNAL_ERROR: return "internal error";
    case RNNT_CALLBACK_FAILED: return "callback failed";
    case RNNT_CANCELLED: return "cancelled";
    default: return "unknown status";
  }
}
