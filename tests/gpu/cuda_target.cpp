// A real GPU or the PTX runner, whichever supplies the CUDA runtime.
#include <cuda_runtime_api.h>

#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include "rnnt.h"
#include "support/target.h"

namespace test::target {
namespace {

void check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

}  // namespace

const char* drop_ins() { return DROP_INS; }
int32_t loc() { return RNNT_GPU; }

// Not ordered with the default stream, so that work sent there by mistake is missed.
void* stream() {
  static cudaStream_t side = nullptr;
  if (side != nullptr) return side;
  int count = 0;
  if (const cudaError_t error = cudaGetDeviceCount(&count); error != cudaSuccess) {
    std::fprintf(stderr, "No GPU to test: %s\n", cudaGetErrorString(error));
    std::_Exit(77);  // CTest reports this as skipped
  }
  check(cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking));
  return side;
}

void* allocate(size_t bytes, bool /*guard_start*/) {
  stream();
  void* array = nullptr;
  check(cudaMalloc(&array, bytes));
  return array;
}

void release(void* array, size_t /*bytes*/) { cudaFree(array); }

void copy(void* to, const void* from, size_t bytes) {
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, static_cast<cudaStream_t>(stream())));
  finish();
}

void fill(void* array, int byte, size_t bytes) {
  check(cudaMemsetAsync(array, byte, bytes, static_cast<cudaStream_t>(stream())));
  finish();
}

void finish() { check(cudaStreamSynchronize(static_cast<cudaStream_t>(stream()))); }

}  // namespace test::target
