// The calls of the CUDA runtime that the library, its tests and its examples make.
#include <algorithm>
#include <cstring>
#include <map>
#include <set>
#include <vector>

#include "runner.h"
#include "support/guarded_memory.h"

using Queue = std::vector<std::function<bool()>>;

// NOLINTBEGIN(readability-identifier-naming): these are CUDA's names
struct CUstream_st {
  Queue waiting;
  CUgraph_st* capture = nullptr;
};
struct CUgraph_st : Queue {};
struct CUgraphExec_st : Queue {};

namespace {

CUstream_st default_stream;
std::set<cudaStream_t> streams{&default_stream};

// Device memory is closed, so that the host faults on it, except while work that may use it runs.
struct Allocation {
  char* start;
  size_t bytes;
  bool is_open = true;

  void set_open(bool open) {
    if (is_open != open) test::allow_access(start, bytes, open);
    is_open = open;
  }
};
std::map<const char*, Allocation, std::greater<>> allocations;

void set_all_open(bool open) {
  for (auto& [start, allocation] : allocations) allocation.set_open(open);
}

cudaStream_t find(cudaStream_t stream) {
  if (stream == nullptr) return &default_stream;
  return streams.count(stream) != 0 ? stream : nullptr;
}

bool run_all(const Queue& queue) {
  return std::all_of(queue.begin(), queue.end(), [](const auto& work) { return work(); });
}

Allocation* allocation_of(const void* pointer) {
  const auto found = allocations.lower_bound(static_cast<const char*>(pointer));
  return found != allocations.end() && pointer <= found->first + found->second.bytes ? &found->second
                                                                                     : nullptr;
}

bool is_on_device(const void* pointer) { return allocation_of(pointer) != nullptr; }

void open_if_on_device(const void* pointer) {
  if (Allocation* allocation = allocation_of(pointer)) allocation->set_open(true);
}

// For work that opens what it uses.
cudaError_t append(cudaStream_t stream, std::function<bool()> work) {
  stream = find(stream);
  if (stream == nullptr) return cudaErrorInvalidResourceHandle;
  (stream->capture != nullptr ? *stream->capture : stream->waiting).push_back(std::move(work));
  return cudaSuccess;
}

}  // namespace

int runner::compute_capability = 90;
int runner::driver_version = CUDART_VERSION;
unsigned long long runner::context_id = 1;
runner::Counts runner::counts;

cudaError_t runner::enqueue(cudaStream_t stream, std::function<bool()> work) {
  ++counts.launches;
  return append(stream, [work = std::move(work)] {
    set_all_open(true);
    return work();
  });
}

const char* cudaGetErrorName(cudaError_t error) { return error == cudaSuccess ? "cudaSuccess" : "cudaError"; }

const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaErrorInvalidResourceHandle ? "invalid resource handle" : "refused by the host runner";
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = 1;
  return runner::driver_version / 1000 < CUDART_VERSION / 1000 ? cudaErrorInsufficientDriver : cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int* version) {
  *version = runner::driver_version;
  return cudaSuccess;
}

// As in a build for 9.0 alone.
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* /*attributes*/, const void* /*kernel*/) {
  return runner::compute_capability < 90 ? cudaErrorNoKernelImageForDevice : cudaSuccess;
}

#if CUDART_VERSION >= 12050
cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned /*version*/,
#else
cudaError_t cudaGetDriverEntryPoint(const char* name, void** function,
#endif
                                             unsigned long long /*flags*/,
                                             cudaDriverEntryPointQueryResult* /*result*/) {
  const auto get_id = +[](void* /*context*/, unsigned long long* id) {
    *id = runner::context_id;
    return 0;
  };
  *function = std::strcmp(name, "cuCtxGetId") == 0 ? reinterpret_cast<void*>(get_id) : nullptr;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = 0;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int /*device*/) {
  switch (attribute) {
    case cudaDevAttrPageableMemoryAccess: *value = 0; break;
    case cudaDevAttrComputeCapabilityMajor: *value = runner::compute_capability / 10; break;
    case cudaDevAttrComputeCapabilityMinor: *value = runner::compute_capability % 10; break;
    default: return cudaErrorInvalidValue;
  }
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** pointer, size_t bytes) {
  // An array of whole vectors is aligned at either guard; others are less aligned than on a GPU.
  // The choice follows the size, so that the same call has the same alignment each time.
  *pointer = test::allocate_guarded(bytes, bytes % 7 < 2);
  char* start = static_cast<char*>(*pointer);
  allocations.emplace(start, Allocation{start, bytes}).first->second.set_open(false);
  return cudaSuccess;
}

cudaError_t cudaFree(void* pointer) {
  const auto found = allocations.find(static_cast<char*>(pointer));
  if (found == allocations.end()) return pointer == nullptr ? cudaSuccess : cudaErrorInvalidValue;
  test::release_guarded(pointer, found->second.bytes);
  allocations.erase(found);
  return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  attributes->device = 0;
  attributes->type = is_on_device(pointer) ? cudaMemoryTypeDevice : cudaMemoryTypeUnregistered;
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  if (bytes == 0) return cudaSuccess;
  const auto actual = static_cast<cudaMemcpyKind>((is_on_device(from) ? 2 : 0) + (is_on_device(to) ? 1 : 0));
  if (kind != cudaMemcpyDefault && kind != actual) return cudaErrorInvalidValue;
  // Pageable host memory has been read by the time that the real call returns.
  const auto* first = static_cast<const char*>(from);
  std::vector<char> staged(first, is_on_device(from) ? first : first + bytes);
  return append(stream, [=, staged = std::move(staged)] {
    open_if_on_device(to);
    open_if_on_device(from);
    std::memcpy(to, staged.empty() ? from : staged.data(), bytes);
    return true;
  });
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t stream) {
  return append(stream, [=] {
    open_if_on_device(to);
    std::memset(to, value, bytes);
    return true;
  });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  *stream = new CUstream_st;
  streams.insert(*stream);
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  streams.erase(stream);
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  stream = find(stream);
  if (stream == nullptr) return cudaErrorInvalidResourceHandle;
  if (stream->capture != nullptr) return cudaErrorStreamCaptureUnsupported;
  Queue waiting;
  waiting.swap(stream->waiting);
  ++runner::counts.synchronisations;
  const bool succeeded = run_all(waiting);
  set_all_open(false);
  return succeeded ? cudaSuccess : cudaErrorLaunchFailure;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  stream = find(stream);
  if (stream == nullptr) return cudaErrorInvalidResourceHandle;
  *status = stream->capture != nullptr ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  stream->capture = new CUgraph_st;
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  *graph = stream->capture;
  stream->capture = nullptr;
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                 unsigned long long /*flags*/) {
  *executable = new CUgraphExec_st{*graph};
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return runner::enqueue(stream, [executable] { return run_all(*executable); });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  delete executable;
  return cudaSuccess;
}
// NOLINTEND(readability-identifier-naming)
