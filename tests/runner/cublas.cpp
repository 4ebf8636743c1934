// A plain stand-in for the few calls of cuBLAS that the library makes, with their documented checks.
#include <library_types.h>

#include <cmath>
#include <cstdint>
#include <vector>

#include "runner.h"
#include "support/elements.h"

namespace {

constexpr int kInvalidValue = 7;
constexpr int kNotSupported = 15;
constexpr int kCompute32F = 68;
constexpr int kCompute64F = 70;
constexpr int kCompute32FFastTf32 = 77;

struct Handle {
  cudaStream_t stream = nullptr;
  bool has_workspace = false;
  unsigned long long context_id = runner::context_id();
};

int dtype_of(cudaDataType type) {
  return type == CUDA_R_64F    ? RNNT_FLOAT64
         : type == CUDA_R_16F  ? RNNT_FLOAT16
         : type == CUDA_R_16BF ? RNNT_BFLOAT16
                               : RNNT_FLOAT32;
}

// A batched product faults on a matrix that is not aligned, and a single one is slow.
char* matrix_on_host(const void* on_card, cudaDataType type, int rows, int columns, int64_t leading) {
  if (reinterpret_cast<uintptr_t>(on_card) % 16 != 0) throw runner::Fault("misaligned matrix");
  const int element_bytes = type == CUDA_R_64F ? 8 : type == CUDA_R_32F ? 4 : 2;
  return runner::on_host(on_card, ((columns - 1) * leading + rows) * element_bytes);
}

void* const* pointers_on_host(const void* on_card, int count) {
  return reinterpret_cast<void* const*>(runner::on_host(on_card, count * sizeof(void*)));
}

// To 10 bits of mantissa.
double rounded_to_tf32(double value) {
  int exponent = 0;
  const double mantissa = std::frexp(value, &exponent);
  return std::ldexp(std::round(std::ldexp(mantissa, 11)), exponent - 11);
}

// A column-major factor, seen as `lines` runs of numbers along the sum.
struct Factor {
  cudaDataType type;
  bool along_columns;
  int64_t leading;
  int lines;

  bool fits(int depth) const { return leading >= (along_columns ? depth : lines); }

  std::vector<double> read(const void* on_card, int depth, bool as_tf32) const {
    const char* data = along_columns ? matrix_on_host(on_card, type, depth, lines, leading)
                                     : matrix_on_host(on_card, type, lines, depth, leading);
    std::vector<double> values(static_cast<size_t>(lines) * depth);
    for (int64_t line = 0; line < lines; ++line) {
      for (int64_t k = 0; k < depth; ++k) {
        const double value =
            test::read_element(dtype_of(type), data, along_columns ? line * leading + k : k * leading + line);
        values[line * depth + k] = as_tf32 ? rounded_to_tf32(value) : value;
      }
    }
    return values;
  }
};

class Product {
 public:
  Product(Factor a, Factor b, int depth, const void* alpha, const void* beta, cudaDataType c_type,
          int64_t ldc, int compute_type)
      : a_(a),
        b_(b),
        depth_(depth),
        scale_(test::read_element(dtype_of(c_type), alpha, 0)),
        keep_(test::read_element(dtype_of(c_type), beta, 0)),
        c_type_(c_type),
        ldc_(ldc),
        compute_type_(compute_type) {}

  int check(const Handle& handle) const {
    const bool is_double = a_.type == CUDA_R_64F;
    const bool may_compute = compute_type_ == (is_double ? kCompute64F : kCompute32F) ||
                             (a_.type == CUDA_R_32F && compute_type_ == kCompute32FFastTf32);
    if (a_.type != b_.type || c_type_ != (is_double ? CUDA_R_64F : CUDA_R_32F) || !may_compute)
      return kNotSupported;
    return handle.has_workspace && a_.fits(depth_) && b_.fits(depth_) && ldc_ >= a_.lines ? 0 : kInvalidValue;
  }

  void run(const void* a, const void* b, void* c_on_card) const {
    char* c = matrix_on_host(c_on_card, c_type_, a_.lines, b_.lines, ldc_);
    const std::vector<double> rows = a_.read(a, depth_, compute_type_ == kCompute32FFastTf32);
    const std::vector<double> columns = b_.read(b, depth_, compute_type_ == kCompute32FFastTf32);
    const int real = dtype_of(c_type_);
    for (int64_t j = 0; j < b_.lines; ++j) {
      for (int64_t i = 0; i < a_.lines; ++i) {
        double sum = 0;
        for (int64_t step = 0; step < depth_; ++step)
          sum += rows[i * depth_ + step] * columns[j * depth_ + step];
        const double old = keep_ == 0 ? 0 : keep_ * test::read_element(real, c, j * ldc_ + i);
        test::write_element(real, c, j * ldc_ + i, scale_ * sum + old);
      }
    }
  }

 private:
  Factor a_;
  Factor b_;
  int depth_;
  double scale_;
  double keep_;
  cudaDataType c_type_;
  int64_t ldc_;
  int compute_type_;
};

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): these are cuBLAS's names
extern "C" {

const char* cublasGetStatusString(int /*status*/) { return "refused by the stand-in for cuBLAS"; }

int cublasCreate_v2(Handle** handle) {
  *handle = new Handle;
  return 0;
}

int cublasSetStream_v2(Handle* handle, cudaStream_t stream) {
  if (handle->context_id != runner::context_id()) return kInvalidValue;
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
  const Product product({a_type, transpose_a != 0, lda, m}, {b_type, transpose_b == 0, ldb, n}, k, alpha,
                        beta, c_type, ldc, compute_type);
  if (const int status = product.check(*handle)) return status;
  return runner::enqueue(handle->stream, [=] { product.run(a, b, c); });
}

// The arrays of pointers are on the device, so they are read only when the work runs.
int cublasGemmBatchedEx(Handle* handle, int transpose_a, int transpose_b, int m, int n, int k,
                        const void* alpha, const void* const* a, cudaDataType a_type, int lda,
                        const void* const* b, cudaDataType b_type, int ldb, const void* beta, void* const* c,
                        cudaDataType c_type, int ldc, int count, int compute_type, int /*algorithm*/) {
  const Product product({a_type, transpose_a != 0, lda, m}, {b_type, transpose_b == 0, ldb, n}, k, alpha,
                        beta, c_type, ldc, compute_type);
  if (const int status = product.check(*handle)) return status;
  for (const void* pointers : std::initializer_list<const void*>{a, b, c}) {
    if (reinterpret_cast<uintptr_t>(pointers) % 16 != 0) return kInvalidValue;
  }
  return runner::enqueue(handle->stream, [=] {
    for (int i = 0; i < count; ++i)
      product.run(pointers_on_host(a, count)[i], pointers_on_host(b, count)[i],
                  pointers_on_host(c, count)[i]);
  });
}
}
// NOLINTEND(readability-identifier-naming)
