// Device memory for the GPU benchmarks.
#pragma once

#include <cuda_runtime_api.h>

#include <algorithm>

#include "../inputs.h"
#include "../race.h"

namespace bench {

inline void check(cudaError_t error) { require(error == cudaSuccess, cudaGetErrorString(error)); }

inline void finish() { check(cudaStreamSynchronize(nullptr)); }

// Less a margin for workspaces and for the kernels' code.
inline size_t usable_device_bytes() {
  size_t free = 0;
  size_t total = 0;
  check(cudaMemGetInfo(&free, &total));
  return free / 10 * 9;
}

class DeviceArray {
 public:
  explicit DeviceArray(size_t bytes) : bytes_(bytes) { check(cudaMalloc(&data_, bytes)); }

  // Repeats `values` to fill `count` elements, which spares the host a tensor of many gigabytes.
  template <class T>
  DeviceArray(const std::vector<T>& values, size_t count) : DeviceArray(count * sizeof(T)) {
    for (size_t done = 0; done < count; done += values.size()) {
      const size_t bytes = std::min(values.size(), count - done) * sizeof(T);
      check(cudaMemcpyAsync(as<T>() + done, values.data(), bytes, cudaMemcpyDefault, nullptr));
    }
    finish();
  }

  template <class T>
  explicit DeviceArray(const std::vector<T>& values) : DeviceArray(values, values.size()) {}

  DeviceArray(const DeviceArray&) = delete;
  DeviceArray& operator=(const DeviceArray&) = delete;
  ~DeviceArray() { cudaFree(data_); }

  template <class T = void>
  T* as() const {
    return static_cast<T*>(data_);
  }

  size_t bytes() const { return bytes_; }

  std::vector<float> floats() const {
    std::vector<float> values(bytes_ / sizeof(float));
    check(cudaMemcpyAsync(values.data(), data_, bytes_, cudaMemcpyDefault, nullptr));
    finish();
    return values;
  }

 private:
  size_t bytes_;
  void* data_ = nullptr;
};

}  // namespace bench
