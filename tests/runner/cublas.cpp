// A plain stand-in for the few calls of cuBLAS that the library makes, with their documented checks.
#include <library_types.h>

#include <cstdint>
#include <vector>

#include "runner.h"
#include "support/elements.h"

namespace {

constexpr int kInvalidValue = 7;
constexpr int kNotSupported = 15;

struct Handle {
  cudaStream_t stream = nullptr;
  bool has_workspace = false;
};

int dtype_of(cudaDataType type) {
  return type == CUDA_R_64F    ? RNNT_FLOAT64
         : type == CUDA_R_16F  ? RNNT_FLOAT16
         : type == CUDA_R_16BF ? RNNT_BFLOAT16
                               : RNNT_FLOAT32;
}

// Column-major, as `lines` runs of `depth` numbers along the sum.
std::vector<double> read_lines(const void* data, cudaDataType type, int64_t leading, bool along_columns,
                               int lines, int depth) {
  std::vector<double> values(static_cast<size_t>(lines) * depth);
  for (int64_t line = 0; line < lines; ++line) {
    for (int64_t k = 0; k < depth; ++k) {
      values[line * depth + k] =
          test::read_element(dtype_of(type), data, along_columns ? line * leading + k : k * leading + line);
    }
  }
  return values;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): these are cuBLAS's names
extern "C" {

const char* cublasGetStatusString(int /*status*/) { return "refused by the stand-in for cuBLAS"; }

int cublasCreate_v2(Handle** handle) {
  *handle = new Handle;
  return 0;
}

int cublasSetStream_v2(Handle* handle, cudaStream_t stream) {
  *handle = {stream, false};
  return 0;
}

int cublasSetWorkspace_v2(Handle* handle, void* workspace, size_t /*bytes*/) {
  handle->has_workspace = reinterpret_cast<uintptr_t>(workspace) % 256 == 0;
  return handle->has_workspace ? 0 : kInvalidValue;
}

int cublasGemmEx(Handle* handle, int transpose_a, int transpose_b, int m, int n, int k, const void* alpha,
                 const void* a, cudaDataType a_type, int lda, const void* b, cudaDataType b_type, int ldb,
                 const void* beta, void* c, cudaDataType c_type, int ldc, int compute_type,
                 int /*algorithm*/) {
  const bool is_double = a_type == CUDA_R_64F;
  if (a_type != b_type || c_type != (is_double ? CUDA_R_64F : CUDA_R_32F) ||
      compute_type != (is_double ? 70 : 68)) {
    return kNotSupported;
  }
  if (!handle->has_workspace || lda < (transpose_a != 0 ? k : m) || ldb < (transpose_b != 0 ? n : k) ||
      ldc < m) {
    return kInvalidValue;
  }
  const int real = dtype_of(c_type);
  const double scale = test::read_element(real, alpha, 0);
  const double keep = test::read_element(real, beta, 0);
  return runner::enqueue(handle->stream, [=] {
    const std::vector<double> rows = read_lines(a, a_type, lda, transpose_a != 0, m, k);
    const std::vector<double> columns = read_lines(b, b_type, ldb, transpose_b == 0, n, k);
    for (int64_t j = 0; j < n; ++j) {
      for (int64_t i = 0; i < m; ++i) {
        double sum = 0;
        for (int64_t step = 0; step < k; ++step) sum += rows[i * k + step] * columns[j * k + step];
        const double old = keep == 0 ? 0 : keep * test::read_element(real, c, j * ldc + i);
        test::write_element(real, c, j * ldc + i, scale * sum + old);
      }
    }
    return true;
  });
}
}
// NOLINTEND(readability-identifier-naming)
