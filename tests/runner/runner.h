// The PTX runner: a stand-in for the CUDA runtime that interprets nvcc's PTX on the CPU, for tests only.
//
// Work waits in its stream until the host synchronises. An address on a card is no address on the host, which
// faults if it uses one.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <vector>

namespace runner {

constexpr int kCards = 2;

// Of blocks and warps. The environment variable RUNNER_ORDER=descending sets the second.
enum class Order { kAscending, kDescending };
extern Order order;

// What the cards claim to be; 90 is 9.0.
extern int compute_capability;
// The newest CUDA that the driver claims to support; 12040 is 12.4, and 0 is no driver.
extern int driver_version;
// Each card gets another context when this grows, as after cudaDeviceReset.
extern int resets;
unsigned long long context_id();

// Since the start of the process. A call of cuBLAS counts as one launch.
struct Counts {
  int64_t launches = 0;
  int64_t synchronisations = 0;
};
extern Counts counts;

// What one launch did. A line is 128 bytes of global memory, and a step is the work between two barriers.
struct Profile {
  std::string kernel;
  std::vector<int64_t> longest_threads;  // in PTX instructions, for each block
  int64_t most_lines = 0;                // that a warp touches in one step
  double mean_lines = 0;                 // over its steps, for the warp that touches the most in all
};

// While this is set, each launch that runs adds its profile.
extern std::vector<Profile>* profiles;

// While this is set, it rewrites each kernel's PTX before the launch.
extern std::function<std::string(const std::string&)> tamper;

// What work throws. The next synchronisation fails, and cudaGetErrorString then gives the text.
struct Fault : std::runtime_error {
  using std::runtime_error::runtime_error;
};

cudaError_t enqueue(cudaStream_t stream, std::function<void()> work);

struct Kernel;

// Checks the limits that a real launch has, then enqueues.
cudaError_t launch(const cudaLaunchConfig_t& config, const std::shared_ptr<const Kernel>& kernel,
                   void** arguments);

// Runs the work of every stream.
cudaError_t finish_all();

// The graph that the stream is capturing, or null.
cudaGraph_t capture_of(cudaStream_t stream);

// Where the host keeps a range of a card's memory. Faults unless it lies within one allocation.
char* on_host(const void* on_card, size_t bytes);

// Parses every kernel in the process, launched or not, and returns their number.
int parse_every_kernel();

// Each call of the runtime that touches shared state holds this.
std::unique_lock<std::recursive_mutex> lock();

}  // namespace runner
