// The host runner: a stand-in for the CUDA runtime that runs kernels on the CPU, for tests only.
//
// Blocks run one at a time and their threads are fibers. To expose a missing barrier, each warp
// runs as far ahead as it can before the next one starts. Work waits in a queue until the host
// synchronises, and memory lies against guard pages and faults if the host touches it.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <functional>

#pragma GCC visibility push(default)
namespace runner {

// Of blocks, warps and lanes. The environment variable RUNNER_ORDER=descending sets the second.
enum class Order { kAscending, kDescending };
extern Order order;

// What the card claims to be; 90 is 9.0.
extern int compute_capability;
// The newest CUDA that the driver claims to support; 12040 is 12.4, and 0 is no driver.
extern int driver_version;
// Another value is another context, as after cudaDeviceReset.
extern unsigned long long context_id;

// Since the start of the process. A call of cuBLAS counts as one launch.
struct Counts {
  int64_t launches = 0;
  int64_t synchronisations = 0;
};
extern Counts counts;

struct Position {
  uint3 thread;
  uint3 block;
  dim3 block_size;
  dim3 grid_size;
};
extern Position position;

// For device code. All threads of the block, or lanes of the warp, must arrive from the same line.
bool barrier(bool vote, int line);
uint64_t exchange(unsigned mask, uint64_t value, int source_lane, int line);

// Checks the limits that a real launch has, then enqueues.
cudaError_t launch(const cudaLaunchConfig_t& config, size_t parameter_bytes, std::function<void()> thread);

// Work returns false if it faulted, which the next synchronisation reports.
cudaError_t enqueue(cudaStream_t stream, std::function<bool()> work);

}  // namespace runner
#pragma GCC visibility pop
