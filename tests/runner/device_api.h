// Lets the host compiler build CUDA source for the host runner. Included before each such file.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>
#include <math.h>  // NOLINT(modernize-deprecated-headers): device code uses its global overloads

#include <cstring>
#include <tuple>

#include "runner.h"

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): these are CUDA's names
#undef __shared__
#define __shared__ __attribute__((visibility("default")))
#undef __launch_bounds__
#define __launch_bounds__(...)
#undef __grid_constant__
#define __grid_constant__
#define __popc __builtin_popcount
static const uint3& threadIdx = runner::position.thread;
static const uint3& blockIdx = runner::position.block;
static const dim3& blockDim = runner::position.block_size;
static const dim3& gridDim = runner::position.grid_size;
#define cudaLaunchKernelEx runner::launch_kernel

inline void __syncthreads(int line = __builtin_LINE()) { runner::barrier(false, line); }

inline int __syncthreads_or(int vote, int line = __builtin_LINE()) {
  return runner::barrier(vote != 0, line) ? 1 : 0;
}

inline void __syncwarp(unsigned mask = ~0U, int line = __builtin_LINE()) {
  runner::exchange(mask, 0, 0, line);
}

template <class T>
T __shfl_sync(unsigned mask, T value, int source, int line = __builtin_LINE()) {
  uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  bits = runner::exchange(mask, bits, source % 32, line);
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, int distance, int line = __builtin_LINE()) {
  return __shfl_sync(mask, value, static_cast<int>(threadIdx.x % 32) ^ distance, line);
}

inline unsigned __ballot_sync(unsigned mask, int vote, int line = __builtin_LINE()) {
  unsigned votes = (vote != 0 ? 1U : 0U) << threadIdx.x % 32;
  for (int distance = 16; distance > 0; distance /= 2) votes |= __shfl_xor_sync(mask, votes, distance, line);
  return votes;
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace runner {

template <class... Parameters, class... Arguments>
cudaError_t launch_kernel(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                          const Arguments&... arguments) {
  const std::tuple<Parameters...> copies(arguments...);
  return launch(*config, sizeof copies, [=] { std::apply(kernel, copies); });
}

}  // namespace runner
