#include "cpu/kernels/entry_points.h"

namespace rnnt::cpu::RNNT_ISA {

#define RNNT_KERNEL_ADDRESS(Type, name) name,
extern const KernelSet kKernels = {RNNT_FOR_EACH_KERNEL(RNNT_KERNEL_ADDRESS)};

}  // namespace rnnt::cpu::RNNT_ISA
