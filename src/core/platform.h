// Small functions that compile for the host, for each instruction set and for the GPU.
#pragma once

#include <cstddef>
#include <cstdint>

// Always inlined: an out-of-line copy built for AVX-512 could be the one that the linker keeps.
#ifdef __CUDACC__
#define RNNT_INLINE __host__ __device__ __forceinline__
#elif defined(RNNT_SANITIZE)
// Instrumenting every inlined copy takes three times as long, and a private copy is as safe.
#define RNNT_INLINE inline __attribute__((internal_linkage))
#else
#define RNNT_INLINE inline __attribute__((always_inline))
#endif

namespace rnnt {

constexpr double kInfinity = __builtin_huge_val();
constexpr double kNaN = __builtin_nan("");

// As std::min and std::max, which device code cannot call.
template <class T>
RNNT_INLINE constexpr T min(T a, T b) {
  return b < a ? b : a;
}

template <class T>
RNNT_INLINE constexpr T max(T a, T b) {
  return a < b ? b : a;
}

template <class T>
RNNT_INLINE constexpr T clamped(T value, T low, T high) {
  return min(max(value, low), high);
}

RNNT_INLINE constexpr bool is_within(int index, int first, int count) {
  return static_cast<unsigned>(index - first) < static_cast<unsigned>(count);
}

RNNT_INLINE constexpr int64_t ceil_div(int64_t count, int64_t unit) { return (count + unit - 1) / unit; }

template <class To, class From>
RNNT_INLINE To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  __builtin_memcpy(&to, &from, sizeof(To));
  return to;
}

// Binary search: the first index in [0, count) at which `holds`, false and then true, is true; count if none.
template <class Predicate>
RNNT_INLINE int first_where(int count, Predicate holds) {
  int low = 0;
  while (low < count) {
    const int middle = low + (count - low) / 2;
    if (holds(middle)) {
      count = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

}  // namespace rnnt
