// The calls of the CUDA runtime that the library, its tests and its examples make.
#include <cstring>
#include <set>
#include <utility>
#include <vector>

#include "memory.h"
#include "runner.h"

using Queue = std::vector<std::function<void()>>;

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

thread_local int current_card = 0;
std::string last_fault;
bool has_new_fault = false;

cudaStream_t find(cudaStream_t stream) {
  if (stream == nullptr) return &default_stream;
  return streams.count(stream) != 0 ? stream : nullptr;
}

void run_waiting(cudaStream_t stream) {
  try {
    for (const auto& work : std::exchange(stream->waiting, {})) work();
  } catch (const runner::Fault& fault) {
    last_fault = fault.what();
    has_new_fault = true;
  }
}

cudaError_t take_fault() {
  return std::exchange(has_new_fault, false) ? cudaErrorLaunchFailure : cudaSuccess;
}

bool is_on_device(const void* pointer) { return runner::card_of(pointer) >= 0; }

cudaError_t append(cudaStream_t stream, std::function<void()> work) {
  const auto held = runner::lock();
  stream = find(stream);
  if (stream == nullptr) return cudaErrorInvalidResourceHandle;
  (stream->capture != nullptr ? *stream->capture : stream->waiting).push_back(std::move(work));
  return cudaSuccess;
}

}  // namespace

int runner::compute_capability = 90;
int runner::driver_version = CUDART_VERSION;
int runner::resets = 0;
runner::Counts runner::counts;

unsigned long long runner::context_id() { return 1 + resets * kCards + current_card; }

std::unique_lock<std::recursive_mutex> runner::lock() {
  static std::recursive_mutex mutex;
  return std::unique_lock(mutex);
}

cudaError_t runner::enqueue(cudaStream_t stream, std::function<void()> work) {
  const auto held = lock();
  ++counts.launches;
  return append(stream, std::move(work));
}

cudaError_t runner::finish_all() {
  const auto held = lock();
  for (cudaStream_t stream : streams) run_waiting(stream);
  return take_fault();
}

cudaGraph_t runner::capture_of(cudaStream_t stream) {
  const auto held = lock();
  return find(stream) != nullptr ? find(stream)->capture : nullptr;
}

const char* cudaGetErrorName(cudaError_t error) { return error == cudaSuccess ? "cudaSuccess" : "cudaError"; }

const char* cudaGetErrorString(cudaError_t error) {
  if (error == cudaErrorLaunchFailure) return last_fault.c_str();
  return error == cudaErrorInvalidResourceHandle ? "invalid resource handle" : "refused by the PTX runner";
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = runner::kCards;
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
    *id = runner::context_id();
    return 0;
  };
  *function = std::strcmp(name, "cuCtxGetId") == 0 ? reinterpret_cast<void*>(get_id) : nullptr;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = current_card;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  if (device < 0 || device >= runner::kCards) return cudaErrorInvalidDevice;
  current_card = device;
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
  const auto held = runner::lock();
  *pointer = runner::allocate(bytes, current_card);
  return *pointer != nullptr ? cudaSuccess : cudaErrorMemoryAllocation;
}

// The real one waits for the card too. A fault is left for a caller that is more likely to look.
cudaError_t cudaFree(void* pointer) {
  const auto held = runner::lock();
  has_new_fault = runner::finish_all() != cudaSuccess;
  return pointer == nullptr || runner::release(pointer) ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  const auto held = runner::lock();
  attributes->device = runner::card_of(pointer);
  attributes->type = is_on_device(pointer) ? cudaMemoryTypeDevice : cudaMemoryTypeUnregistered;
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  if (bytes == 0) return cudaSuccess;
  const auto held = runner::lock();
  const auto actual = static_cast<cudaMemcpyKind>((is_on_device(from) ? 2 : 0) + (is_on_device(to) ? 1 : 0));
  if (kind != cudaMemcpyDefault && kind != actual) return cudaErrorInvalidValue;
  // Pageable host memory has been read by the time that the real call returns.
  const auto* first = static_cast<const char*>(from);
  std::vector<char> staged(first, is_on_device(from) ? first : first + bytes);
  return append(stream, [=, staged = std::move(staged)] {
    std::memcpy(is_on_device(to) ? runner::on_host(to, bytes) : to,
                staged.empty() ? runner::on_host(from, bytes) : staged.data(), bytes);
  });
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t stream) {
  if (bytes == 0) return cudaSuccess;
  return append(stream, [=] { std::memset(runner::on_host(to, bytes), value, bytes); });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  const auto held = runner::lock();
  *stream = new CUstream_st;
  streams.insert(*stream);
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  const auto held = runner::lock();
  streams.erase(stream);
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  const auto held = runner::lock();
  stream = find(stream);
  if (stream == nullptr) return cudaErrorInvalidResourceHandle;
  if (stream->capture != nullptr) return cudaErrorStreamCaptureUnsupported;
  ++runner::counts.synchronisations;
  run_waiting(stream);
  return take_fault();
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  const auto held = runner::lock();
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
  return runner::enqueue(stream, [queue = Queue(*executable)] {
    for (const auto& work : queue) work();
  });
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
