// Matrix products by cuBLAS, which is loaded on first use so that the library loads without it.
#pragma once

#include <mutex>

#include "core/loss.h"

namespace rnnt::gpu {

// What cuBLAS recommends for the largest cards, plus room to align it as it demands.
constexpr size_t kBlasAlignment = 256;
constexpr size_t kBlasWorkspaceBytes = (32 << 20) + kBlasAlignment;

// Row-major, without gaps.
struct Matrix {
  const void* data;
  int rows;
  int columns;
  bool transposed = false;

  Matrix t() const { return {data, rows, columns, !transposed}; }
};

// Holds the current device's handle, which one thread at a time may point at its stream.
class Blas {
 public:
  Blas(int dtype, void* workspace, const Placement& placement);

  // Enqueues c = a * b, or c += a * b. The factors have the dtype, and c its arithmetic type.
  void multiply(const Matrix& a, const Matrix& b, void* c, bool add) const;

 private:
  int dtype_;
  std::unique_lock<std::mutex> lock_;
  void* handle_;
};

}  // namespace rnnt::gpu
