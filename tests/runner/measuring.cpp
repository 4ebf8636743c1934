// The calls of the CUDA runtime that only the benchmarks make. The times are the host's.
#include <chrono>
#include <memory>
#include <optional>

#include "runner.h"

using Clock = std::chrono::steady_clock;

// NOLINTBEGIN(readability-identifier-naming): these are CUDA's names
struct CUevent_st {
  // Null until recorded, then empty until the stream gets there. The queue shares it, as the event may go
  // first.
  std::shared_ptr<std::optional<Clock::time_point>> reached;
};

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  *event = new CUevent_st;
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  event->reached = std::make_shared<std::optional<Clock::time_point>>();
  return runner::enqueue(stream, [reached = event->reached] { *reached = Clock::now(); });
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  if (!start->reached || !end->reached) return cudaErrorInvalidResourceHandle;
  const auto from = *start->reached;
  const auto to = *end->reached;
  if (!from || !to) return cudaErrorNotReady;
  *milliseconds = std::chrono::duration<float, std::milli>(*to - *from).count();
  return cudaSuccess;
}

// So little that even tiny benchmarks must cut their batches to fit.
cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  *free = *total = size_t{4} << 20;
  return cudaSuccess;
}
// NOLINTEND(readability-identifier-naming)
