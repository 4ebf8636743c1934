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

constexpr int kToolkitMajor = CUDART_VERSION / 1000;

void require_driver() {
  int devices = 0;
  const cudaError_t error = cudaGetDeviceCount(&devices);
  if (error == cudaSuccess) return;
  int driver = 0;  // stays 0 if there is none, which the runtime also calls insufficient
  cudaDriverGetVersion(&driver);
  if (driver > 0 && driver / 1000 < kToolkitMajor) {
    fail(RNNT_GPU_UNAVAILABLE,
         "the NVIDIA driver supports only CUDA %d.%d, but this librnnt was built with CUDA %d. Update the "
         "driver%s",
         driver / 1000, driver % 1000 / 10, kToolkitMajor,
         driver >= 12000 ? ", or build librnnt again with a CUDA Toolkit of the driver's version" : "");
  }
  fail(RNNT_GPU_UNAVAILABLE, "the arrays are said to be on a GPU, but there is no usable GPU: %s",
       driver == 0 ? "no NVIDIA driver is installed" : cudaGetErrorString(error));
}

// Compiled for the same cards as every other kernel.
__global__ void probe() {}

// Only the runtime knows which machine code and PTX suit a card and its driver.
void require_kernels(int device) {
  cudaFuncAttributes attributes{};
  const cudaError_t error = cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(probe));
  if (error != cudaErrorNoKernelImageForDevice && error != cudaErrorInvalidDeviceFunction &&
      error != cudaErrorUnsupportedPtxVersion && error != cudaErrorJitCompilerNotFound &&
      error != cudaErrorJitCompilationDisabled) {
    return check(error, "loading the kernels");
  }
  const int major = attribute_of(device, cudaDevAttrComputeCapabilityMajor);
  const int minor = attribute_of(device, cudaDevAttrComputeCapabilityMinor);
  if (10 * major + minor < 75) {
    fail(RNNT_GPU_UNAVAILABLE,
         "GPU %d has compute capability %d.%d, but this build of librnnt needs 7.5 or later", device, major,
         minor);
  }
  fail(RNNT_GPU_UNAVAILABLE,
       "GPU %d has compute capability %d.%d, for which this build of librnnt has no kernels that the driver "
       "can load (%s). Build it again with RNNT_CUDA_ARCHITECTURES=%d%d",
       device, major, minor, cudaGetErrorString(error), major, minor);
}

}  // namespace

// A kernel that touched host memory would fail much later, and take the whole context with it.
void CudaEngine::require_available(const NamedArray* arrays, int count, const Placement& placement) const {
  require_driver();
  int device = 0;
  check(cudaGetDevice(&device), "finding the current device");
  require_kernels(device);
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
