// How host code fails. The entry points turn a Failure into a status and a message.
#pragma once

#include "rnnt.h"

namespace rnnt {

constexpr size_t kMessageBytes = 512;

// Holds its text inline, so that running out of memory can be reported too.
struct Failure {
  rnnt_status status;
  char message[kMessageBytes];
};

[[noreturn]] __attribute__((format(printf, 2, 3))) void fail(rnnt_status status, const char* format, ...);

}  // namespace rnnt
