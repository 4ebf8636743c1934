// One thread's path sum (see core/path_sum.h), and its form in memory.
#pragma once

#include <type_traits>

#include "core/path_sum.h"
#include "gpu/kernels/block.cuh"

namespace rnnt::gpu {

template <class Element>
struct OneNumber {
  using Number = Element;
  using Value = Number;
  using Bits = std::conditional_t<sizeof(Number) == 4, uint32_t, uint64_t>;

  RNNT_INLINE static Value splat(double value) { return static_cast<Number>(value); }
  RNNT_INLINE static Value max(Value a, Value b) { return ::fmax(a, b); }
  RNNT_INLINE static Value min(Value a, Value b) { return ::fmin(a, b); }
  RNNT_INLINE static Value fma(Value a, Value b, Value c) { return ::fma(a, b, c); }
  RNNT_INLINE static Value exact_fma(Value a, Value b, Value c) { return fma(a, b, c); }
};

template <class Number>
using Sum = PathSum<OneNumber<Number>>;

constexpr double kLogOf2 = 0.6931471805599453;

template <class Number>
RNNT_DEVICE double log_of(const Sum<Number>& sum) {
  const Sum<Number> normal = sum.normalised();
  return log(double{normal.mantissa}) + normal.exponent * kLogOf2;
}

// Within a factor of 2 of exp(-log_total), which is enough for posteriors that are then divided by their sum.
template <class Number>
RNNT_DEVICE Sum<Number> rough_inverse(double log_total) {
  return {1, static_cast<Number>(rint(log_total * (-1 / kLogOf2)))};
}

// A float32 sum as it is, or the bits of a packed float64 one.
struct alignas(8) StoredSum {
  float mantissa;
  float exponent;

  RNNT_DEVICE static StoredSum of(const Sum<float>& sum) { return {sum.mantissa, sum.exponent}; }
  RNNT_DEVICE static StoredSum of(const Sum<double>& sum) {
    const auto bits = bit_cast<uint64_t>(sum.packed());
    return {bit_cast<float>(static_cast<uint32_t>(bits)), bit_cast<float>(static_cast<uint32_t>(bits >> 32))};
  }

  // nvcc would store the words one by one.
  RNNT_DEVICE void store(StoredSum* to) const { *reinterpret_cast<uint64_t*>(to) = bits(); }

  // Word by word: nvcc would copy the struct from memory a byte at a time.
  RNNT_DEVICE uint64_t bits() const {
    return bit_cast<uint32_t>(+mantissa) | uint64_t{bit_cast<uint32_t>(+exponent)} << 32;
  }

  template <class Number>
  RNNT_DEVICE Sum<Number> get(bool is_float64 = sizeof(Number) == 8) const {
    if constexpr (sizeof(Number) == 8) {
      if (is_float64) return Sum<double>::unpacked(bit_cast<double>(bits()));
    }
    return {mantissa, exponent};
  }
};

}  // namespace rnnt::gpu
