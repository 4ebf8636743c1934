// Turns arrays of int64 on the device into int32.
#pragma once

#include "core/engine.h"

namespace rnnt::gpu {

struct Narrowing {
  const int64_t* wide;
  int32_t* narrow;
  int64_t count;
};

// As many as the joiner has integer inputs. Those that are not used have a count of 0.
struct Narrowings {
  static constexpr int kMost = 6;
  Narrowing arrays[kMost];
};

// One launch for all. A value that does not fit saturates: wrapping could make a bad label or length valid.
void narrow(const Narrowings& narrowings, const Placement& placement);

}  // namespace rnnt::gpu
