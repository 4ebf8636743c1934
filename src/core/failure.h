// How host code fails. The entry points turn a Failure into a status and a message.
#pragma once

#include <exception>

#include "rnnt.h"

namespace rnnt {

constexpr size_t kMessageBytes = 512;

// Holds its text inline, so that running out of memory can be reported too.
struct Failure {
  rnnt_status status;
  char message[kMessageBytes];
};

// MinGW formats as glibc does, but to its compiler "printf" means Microsoft's.
#ifdef __MINGW32__
#define RNNT_PRINTF gnu_printf
#else
#define RNNT_PRINTF printf
#endif

[[noreturn]] __attribute__((format(RNNT_PRINTF, 2, 3))) void fail(rnnt_status status, const char* format,
                                                                  ...);

// In catch (...): on Linux, pthread_exit and pthread_cancel unwind with an exception that is not C++'s, and
// stopping it aborts the process.
inline bool is_thread_ending() { return std::current_exception() == nullptr; }

}  // namespace rnnt
