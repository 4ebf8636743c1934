#include <dlfcn.h>

#include <map>
#include <string>

#include "gpu/blas.cuh"
#include "gpu/launch.cuh"

// The folder of the toolkit that built this, with its last slash. The loader often does not know it.
#ifndef RNNT_TOOLKIT_LIBRARIES
#define RNNT_TOOLKIT_LIBRARIES ""
#endif

namespace rnnt::gpu {
namespace {

// From cublas_api.h, which a toolkit need not have. They are the same in versions 12 and 13.
constexpr int kCompute32F = 68;  // float32 throughout
constexpr int kCompute32FFastTf32 = 77;
constexpr int kCompute64F = 70;
constexpr int kDefaultAlgorithm = -1;

struct Cublas {
  int (*create)(void** handle);
  int (*set_stream)(void* handle, cudaStream_t stream);
  int (*set_workspace)(void* handle, void* workspace, size_t bytes);
  int (*gemm)(void* handle, int transpose_a, int transpose_b, int m, int n, int k, const void* alpha,
              const void* a, cudaDataType a_type, int lda, const void* b, cudaDataType b_type, int ldb,
              const void* beta, void* c, cudaDataType c_type, int ldc, int compute_type, int algorithm);
  // As gemm, but a, b and c are arrays of `count` pointers.
  int (*gemm_batched)(void* handle, int transpose_a, int transpose_b, int m, int n, int k, const void* alpha,
                      const void* a, cudaDataType a_type, int lda, const void* b, cudaDataType b_type,
                      int ldb, const void* beta, void* const* c, cudaDataType c_type, int ldc, int count,
                      int compute_type, int algorithm);
  const char* (*status_string)(int status);
};

// Prefers a cuBLAS that is already loaded: a framework's copy matches the driver, and a second would cost a
// gigabyte.
void* open_cublas() {
  constexpr bool kIs12 = CUDART_VERSION < 13000;
  const std::string own = kIs12 ? "libcublas.so.12" : "libcublas.so.13";
  const std::string other = kIs12 ? "libcublas.so.13" : "libcublas.so.12";
  for (const std::string& name : {own, other}) {
    if (void* library = dlopen(name.c_str(), RTLD_NOW | RTLD_NOLOAD)) return library;
  }
  for (const std::string& name : {own, RNNT_TOOLKIT_LIBRARIES + own, other}) {
    if (void* library = dlopen(name.c_str(), RTLD_NOW)) return library;
  }
  fail(RNNT_GPU_UNAVAILABLE,
       "the fused joiner needs libcublas.so.12 or 13 (%s). Install cuBLAS, or add its folder to "
       "LD_LIBRARY_PATH",
       dlerror());
}

const Cublas& cublas() {
  static const Cublas kLoaded = [] {
    void* library = open_cublas();
    const auto find = [&](auto& function, const char* name) {
      function = reinterpret_cast<std::decay_t<decltype(function)>>(dlsym(library, name));
      if (function == nullptr) fail(RNNT_GPU_UNAVAILABLE, "cuBLAS lacks %s", name);
    };
    Cublas found{};
    find(found.create, "cublasCreate_v2");
    find(found.set_stream, "cublasSetStream_v2");
    find(found.set_workspace, "cublasSetWorkspace_v2");
    find(found.gemm, "cublasGemmEx");
    find(found.gemm_batched, "cublasGemmBatchedEx");
    find(found.status_string, "cublasGetStatusString");
    return found;
  }();
  return kLoaded;
}

void check_blas(int status, const char* doing) {
  if (status != 0) fail(RNNT_GPU_ERROR, "%s: %s", doing, cublas().status_string(status));
}

struct Handle {
  std::mutex mutex;
  void* value = nullptr;
};

// No two contexts of a process have the same, not even a device's before and after cudaDeviceReset.
unsigned long long current_context_id() {
  using GetId = int (*)(void* context, unsigned long long* id);
  static const auto kGetId = [] {
    void* found = nullptr;
#if CUDART_VERSION >= 12050
    const cudaError_t error =
        cudaGetDriverEntryPointByVersion("cuCtxGetId", &found, 12000, cudaEnableDefault);
#else
    const cudaError_t error = cudaGetDriverEntryPoint("cuCtxGetId", &found, cudaEnableDefault);
#endif
    check(error, "finding cuCtxGetId");
    if (found == nullptr) fail(RNNT_GPU_UNAVAILABLE, "the NVIDIA driver lacks cuCtxGetId; update it");
    return reinterpret_cast<GetId>(found);
  }();
  unsigned long long id = 0;
  if (const int status = kGetId(nullptr, &id))
    fail(RNNT_GPU_ERROR, "finding the current context: the driver's error %d", status);
  return id;
}

// A handle belongs to the context in which it was made. It is never destroyed: the context, or at exit the
// driver, may be gone first.
Handle& current_handle() {
  static std::mutex mutex;
  static auto& handles = *new std::map<unsigned long long, Handle>;
  const unsigned long long context = current_context_id();
  const std::lock_guard<std::mutex> lock(mutex);
  return handles[context];
}

}  // namespace

void require_blas() { cublas(); }

Blas::Blas(int dtype, bool allow_tf32, void* workspace, const Placement& placement)
    : dtype_(dtype), allow_tf32_(allow_tf32) {
  Handle& handle = current_handle();
  lock_ = std::unique_lock<std::mutex>(handle.mutex);
  if (handle.value == nullptr) {
    if (is_capturing(placement)) {
      fail(RNNT_UNSUPPORTED,
           "the joiner's first call on a GPU starts cuBLAS, which a CUDA graph cannot capture; call the "
           "joiner once before the capture");
    }
    check_blas(cublas().create(&handle.value), "starting cuBLAS");
  }
  handle_ = handle.value;
  // Setting the stream resets the workspace. With our workspace, cuBLAS allocates nothing and its results do
  // not depend on what other streams are doing.
  check_blas(cublas().set_stream(handle_, static_cast<cudaStream_t>(placement.stream)),
             "giving cuBLAS the stream");
  char* aligned =
      static_cast<char*>(workspace) + (0 - reinterpret_cast<uintptr_t>(workspace)) % kBlasAlignment;
  check_blas(cublas().set_workspace(handle_, aligned, kBlasWorkspaceBytes - kBlasAlignment),
             "giving cuBLAS its workspace");
}

// cuBLAS is column-major, so it sees each matrix transposed, and is asked for c^T = b^T * a^T.
template <class Gemm, class Result, class... Count>
void Blas::call(Gemm gemm, const Matrix& a, const Matrix& b, Result c, bool add, Count... count) const {
  constexpr cudaDataType kTypes[] = {CUDA_R_32F, CUDA_R_64F, CUDA_R_16F, CUDA_R_16BF};
  const int m = b.transposed ? b.rows : b.columns;
  const int n = a.transposed ? a.columns : a.rows;
  const int k = a.transposed ? a.rows : a.columns;
  with_real(dtype_, [&](auto real) {
    const bool is_double = sizeof real == 8;
    const bool uses_tf32 = allow_tf32_ && dtype_ == RNNT_FLOAT32;
    const int compute_type = is_double ? kCompute64F : uses_tf32 ? kCompute32FFastTf32 : kCompute32F;
    const decltype(real) alpha = 1;
    const decltype(real) beta = add ? 1 : 0;
    check_blas(gemm(handle_, b.transposed ? 1 : 0, a.transposed ? 1 : 0, m, n, k, &alpha, b.data,
                    kTypes[dtype_], b.columns, a.data, kTypes[dtype_], a.columns, &beta, c,
                    is_double ? CUDA_R_64F : CUDA_R_32F, m, count..., compute_type, kDefaultAlgorithm),
               "multiplying by cuBLAS");
  });
}

void Blas::multiply(const Matrix& a, const Matrix& b, void* c, bool add) const {
  call(cublas().gemm, a, b, c, add);
}

void Blas::multiply_each(const Matrix& a, const Matrix& b, void* const* c, int count) const {
  call(cublas().gemm_batched, a, b, c, false, count);
}

}  // namespace rnnt::gpu
