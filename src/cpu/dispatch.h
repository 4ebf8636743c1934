// Chooses the kernel set at run time.
#pragma once

#include "cpu/kernels/kernel_set.h"

namespace rnnt::cpu {

struct KernelChoice {
  int level;  // an RNNT_KERNELS_ value
  const char* name;
  const KernelSet* kernels;
};

// The best that this processor runs, up to `max_level`.
KernelChoice choose_kernels(int max_level);

}  // namespace rnnt::cpu
