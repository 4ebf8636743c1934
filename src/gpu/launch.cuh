// Launches kernels, and turns CUDA's errors into failures.
#pragma once

#include <cuda_runtime.h>

#include "core/failure.h"
#include "core/loss.h"
#include "gpu/kernels/block.cuh"

namespace rnnt::gpu {

inline void check(cudaError_t error, const char* doing) {
  if (error == cudaSuccess) return;
  fail(RNNT_GPU_ERROR, "%s: %s (%s)", doing, cudaGetErrorString(error), cudaGetErrorName(error));
}

inline bool is_capturing(const Placement& placement) {
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  check(cudaStreamIsCapturing(static_cast<cudaStream_t>(placement.stream), &capture),
        "querying options.stream");
  return capture != cudaStreamCaptureStatusNone;
}

template <class... Parameters, class... Arguments>
void launch(const char* name, void (*kernel)(Parameters...), const Grid& grid, const Placement& placement,
            const Arguments&... arguments) {
  constexpr int64_t kMostBlocks = 1 << 20;
  if (grid.jobs == 0) return;
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(static_cast<unsigned>(min(grid.jobs, kMostBlocks)));
  config.blockDim = dim3(grid.threads);
  config.dynamicSmemBytes = grid.shared_bytes;
  config.stream = static_cast<cudaStream_t>(placement.stream);
  check(cudaLaunchKernelEx(&config, kernel, arguments...), name);
}

}  // namespace rnnt::gpu
