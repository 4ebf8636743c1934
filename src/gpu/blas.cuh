// Matrix products by cuBLAS, which is loaded on first use so that the library loads without it.
#pragma once

#include <mutex>

#include "core/loss.h"

namespace rnnt::gpu {

// What cuBLAS recommends for the largest cards, plus space to align it as it demands.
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

// Loads cuBLAS, or fails. A call does this first, so that it has written nothing if cuBLAS is missing.
void require_blas();

// Holds the current context's handle, which one thread at a time may point at its stream.
class Blas {
 public:
  // With `allow_tf32`, float32 factors may be rounded to TF32.
  Blas(int dtype, bool allow_tf32, void* workspace, const Placement& placement);

  // Enqueues c = a * b, or c += a * b. The factors have the dtype, and c its arithmetic type.
  void multiply(const Matrix& a, const Matrix& b, void* c, bool add) const;

  // Enqueues c[i] = a[i] * b[i] for each i below `count`. The data of a and b, and c, are arrays on the
  // device of pointers to matrices. Each array and each matrix is aligned to 16 bytes.
  void multiply_each(const Matrix& a, const Matrix& b, void* const* c, int count) const;

 private:
  template <class Gemm, class Result, class... Count>
  void call(Gemm gemm, const Matrix& a, const Matrix& b, Result c, bool add, Count... count) const;

  int dtype_;
  bool allow_tf32_;
  std::unique_lock<std::mutex> lock_;
  void* handle_;
};

}  // namespace rnnt::gpu
