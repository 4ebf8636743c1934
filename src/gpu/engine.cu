// Whether there is a GPU, and whether it can reach a call's arrays.
#include "gpu/cuda_engine.cuh"
#include "gpu/launch.cuh"

namespace rnnt::gpu {
namespace {

int attribute_of(int device, cudaDeviceAttr attribute) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, attribute, device), "querying the device");
  return value;
}

bool reads_pageable_memory(int device) { return attribute_of(device, cudaDevAttrPageableMemoryAccess) != 0; }

void require_recent_card(int device) {
  constexpr int kBuiltFor[] = {__CUDA_ARCH_LIST__};  // in ascending order; 750 is compute capability 7.5
  constexpr int kOldest = kBuiltFor[0] / 10;
  const int major = attribute_of(device, cudaDevAttrComputeCapabilityMajor);
  const int minor = attribute_of(device, cudaDevAttrComputeCapabilityMinor);
  if (10 * major + minor >= kOldest) return;
  fail(RNNT_GPU_UNAVAILABLE,
       "GPU %d has compute capability %d.%d, but this build of librnnt needs %d.%d or later", device, major,
       minor, kOldest / 10, kOldest % 10);
}

}  // namespace

// A kernel that touched host memory would fail much later, and take the whole context with it.
void CudaEngine::require_available(const NamedArray* arrays, int count, const Placement& placement) const {
  int devices = 0;
  if (const cudaError_t error = cudaGetDeviceCount(&devices); error != cudaSuccess) {
    fail(RNNT_GPU_UNAVAILABLE, "loc is RNNT_GPU, but there is no usable GPU: %s", cudaGetErrorString(error));
  }
  int device = 0;
  check(cudaGetDevice(&device), "finding the current device");
  require_recent_card(device);
  // Memory that a graph allocates is not mapped until the graph runs.
  if (is_capturing(placement)) return;
  for (int i = 0; i < count; ++i) {
    const NamedArray& array = arrays[i];
    if (array.data == nullptr) continue;
    cudaPointerAttributes attributes{};
    check(cudaPointerGetAttributes(&attributes, array.data), array.name);
    if (attributes.type == cudaMemoryTypeDevice && attributes.device != device) {
      fail(RNNT_INVALID_ARGUMENT, "%s is on GPU %d, but the current device is %d", array.name,
           attributes.device, device);
    }
    if (attributes.type == cudaMemoryTypeUnregistered && !reads_pageable_memory(device)) {
      fail(RNNT_INVALID_ARGUMENT, "%s is %p, in host memory; with RNNT_GPU every array is on the device",
           array.name, array.data);
    }
  }
}

const Engine& engine() {
  static const CudaEngine kEngine{};
  return kEngine;
}

int toolkit_version() { return CUDART_VERSION; }

int device_count() {
  int count = 0;
  return cudaGetDeviceCount(&count) == cudaSuccess ? count : 0;
}

}  // namespace rnnt::gpu
