// The calls of the CUDA runtime that only PyTorch makes, and those of tests/python/on_runner.py.
#include <cstdlib>
#include <cstring>

#include "runner.h"

extern "C" {

char* runner_on_host(const void* on_card) {
  const auto held = runner::lock();
  return runner::on_host(on_card, 0);
}

// Null, or the text of a fault.
const char* runner_finish_all() {
  const cudaError_t error = runner::finish_all();
  return error == cudaSuccess ? nullptr : cudaGetErrorString(error);
}
}

// NOLINTBEGIN(readability-identifier-naming): these are CUDA's names
cudaError_t cudaGetLastError() { return cudaSuccess; }
cudaError_t cudaPeekAtLastError() { return cudaSuccess; }
cudaError_t cudaDeviceSynchronize() { return runner::finish_all(); }

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*device*/) {
  *properties = {};
  std::strcpy(properties->name, "PTX runner");  // NOLINT(clang-analyzer-security.insecureAPI.strcpy)
  properties->major = runner::compute_capability / 10;
  properties->minor = runner::compute_capability % 10;
  properties->totalGlobalMem = size_t{8} << 30;
  properties->warpSize = 32;
  properties->multiProcessorCount = 1;
  return cudaSuccess;
}

cudaError_t cudaHostAlloc(void** pointer, size_t bytes, unsigned /*flags*/) {
  *pointer = std::malloc(bytes);
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void* pointer) {
  std::free(pointer);
  return cudaSuccess;
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data) {
  return runner::enqueue(stream, [=] { function(data); });
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  *least = 0;
  *greatest = -1;
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int /*priority*/) {
  return cudaStreamCreateWithFlags(stream, flags);
}

// Whoever asks after an event finds that all work is done, so a missing wait between streams does not show.
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  return cudaEventCreate(event);
}
cudaError_t cudaEventQuery(cudaEvent_t /*event*/) { return runner::finish_all(); }
cudaError_t cudaEventSynchronize(cudaEvent_t /*event*/) { return runner::finish_all(); }
cudaError_t cudaStreamQuery(cudaStream_t /*stream*/) { return runner::finish_all(); }

cudaError_t cudaStreamWaitEvent(cudaStream_t /*stream*/, cudaEvent_t /*event*/, unsigned /*flags*/) {
  return runner::finish_all();
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned /*flags*/) {
  return cudaEventRecord(event, stream);
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* /*mode*/) { return cudaSuccess; }

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          unsigned long long flags) {
  return cudaGraphInstantiate(executable, graph, flags);
}

// PyTorch asks only so as to warn of an empty graph.
cudaError_t cudaGraphGetNodes(cudaGraph_t /*graph*/, cudaGraphNode_t* /*nodes*/, size_t* count) {
  *count = 1;
  return cudaSuccess;
}

#if CUDART_VERSION >= 13000
cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                     unsigned long long* id, cudaGraph_t* graph,
                                     const cudaGraphNode_t** /*dependencies*/,
                                     const cudaGraphEdgeData** /*edges*/, size_t* dependency_count) {
  if (id != nullptr) *id = reinterpret_cast<uintptr_t>(runner::capture_of(stream));
  if (graph != nullptr) *graph = runner::capture_of(stream);
  if (dependency_count != nullptr) *dependency_count = 0;
  return cudaStreamIsCapturing(stream, status);
}
#endif
// NOLINTEND(readability-identifier-naming)
