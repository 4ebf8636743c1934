#include "cpu/kernels/entry_points.h"

// A set that has only the joiner's kernels takes the others from its base set, which the build names.
#ifndef RNNT_BASE_ISA
#define RNNT_BASE_ISA RNNT_ISA
#else
namespace rnnt::cpu::RNNT_BASE_ISA {
RNNT_FOR_EACH_OTHER_KERNEL(RNNT_DECLARE_KERNEL)
}
#endif

namespace rnnt::cpu::RNNT_ISA {

#define RNNT_OWN(Type, name) name,
#define RNNT_FROM_BASE(Type, name) RNNT_BASE_ISA::name,
extern const KernelSet kKernels = {RNNT_FOR_EACH_JOINT_KERNEL(RNNT_OWN)
                                       RNNT_FOR_EACH_OTHER_KERNEL(RNNT_FROM_BASE)};

}  // namespace rnnt::cpu::RNNT_ISA
