#include "cpu/dispatch.h"

namespace rnnt::cpu {

namespace baseline {
extern const KernelSet kKernels;
}

#if defined(__x86_64__)
constexpr const char* kBaselineName = "sse2";
#else
constexpr const char* kBaselineName = "neon";
#endif

#if defined(__x86_64__) && !defined(RNNT_NO_AVX)

namespace avx2 {
extern const KernelSet kKernels;
}
namespace avx512 {
extern const KernelSet kKernels;
}

namespace avx512bf16 {
extern const KernelSet kKernels;
}

// The builtin also checks that the operating system saves the registers. F16C predates AVX2.
KernelChoice choose_kernels(int max_level) {
  const auto allows = [&](int level) { return max_level == RNNT_KERNELS_BEST || level <= max_level; };
  if (allows(RNNT_KERNELS_AVX512) && __builtin_cpu_supports("avx512f") &&
      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl")) {
    if (allows(RNNT_KERNELS_AVX512_BF16) && __builtin_cpu_supports("avx512bf16")) {
      return {RNNT_KERNELS_AVX512_BF16, "avx512bf16", &avx512bf16::kKernels};
    }
    return {RNNT_KERNELS_AVX512, "avx512", &avx512::kKernels};
  }
  if (allows(RNNT_KERNELS_AVX2) && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    return {RNNT_KERNELS_AVX2, "avx2", &avx2::kKernels};
  }
  return {RNNT_KERNELS_BASELINE, kBaselineName, &baseline::kKernels};
}

#else

KernelChoice choose_kernels(int /*max_level*/) {
  return {RNNT_KERNELS_BASELINE, kBaselineName, &baseline::kKernels};
}

#endif

}  // namespace rnnt::cpu
