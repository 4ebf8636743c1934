#include "cpu/kernels/entry_points.h"

// A set that has only the joiner's kernels borrows the others from the set that the build names.
#ifndef RNNT_LENDER
#define RNNT_LENDER RNNT_ISA
#else
namespace rnnt::cpu::RNNT_LENDER {
RNNT_FOR_EACH_OTHER_KERNEL(RNNT_DECLARE_KERNEL)
}
#endif

namespace rnnt::cpu::RNNT_ISA {

#define RNNT_OWN(Type, name) name,
#define RNNT_BORROWED(Type, name) RNNT_LENDER::name,
extern const KernelSet kKernels = {RNNT_FOR_EACH_JOINT_KERNEL(RNNT_OWN)
                                       RNNT_FOR_EACH_OTHER_KERNEL(RNNT_BORROWED)};

}  // namespace rnnt::cpu::RNNT_ISA
