// Declares every kernel in the namespace of the instruction set being compiled.
#pragma once

#include "cpu/kernels/kernel_set.h"

namespace rnnt::cpu::RNNT_ISA {

#define RNNT_DECLARE_KERNEL(Type, name) Type name;
RNNT_FOR_EACH_KERNEL(RNNT_DECLARE_KERNEL)

}  // namespace rnnt::cpu::RNNT_ISA
