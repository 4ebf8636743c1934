// Vectors of path sums (see core/path_sum.h): moving them between lanes, and keeping them in memory.
#pragma once

#include "core/path_sum.h"
#include "cpu/kernels/columns.h"
#include "cpu/kernels/simd_math.h"
#include "cpu/kernels/sweep_task.h"
#include "cpu/kernels/widened.h"

namespace rnnt::cpu::RNNT_ISA {

static_assert(kLanes<float> <= kLaneSlack);

template <class Element>
struct VectorLanes {
  using Number = Element;
  using Value = Vec<Number>;
  using Bits = Vec<std::conditional_t<sizeof(Number) == 4, uint32_t, uint64_t>>;

  RNNT_INLINE static Value splat(double value) { return RNNT_ISA::splat(static_cast<Number>(value)); }
  RNNT_INLINE static Value max(Value a, Value b) { return RNNT_ISA::max(a, b); }
  RNNT_INLINE static Value min(Value a, Value b) { return RNNT_ISA::min(a, b); }
  RNNT_INLINE static Value fma(Value a, Value b, Value c) { return RNNT_ISA::fma(a, b, c); }

  RNNT_INLINE static Value exact_fma(Value a, Value b, Value c) {
#if defined(__FMA__) || defined(__aarch64__)
    return fma(a, b, c);
#else
    using Wide = Widened<Number>;
    return Wide::of([&](int p) {
             return Wide::widen(a).part[p] * Wide::widen(b).part[p] + Wide::widen(c).part[p];
           })
        .narrow();
#endif
  }
};

template <class Number>
using PathSums = PathSum<VectorLanes<Number>>;

// exp(score) in every lane, rounded once.
template <class Number>
RNNT_INLINE PathSums<Number> sums_of_score(double score) {
  const auto exact = PathSums<double>::of_score(splat(score));
  return {VectorLanes<Number>::splat(exact.mantissa[0]), VectorLanes<Number>::splat(exact.exponent[0])};
}

// The logarithm of the sum of all lanes.
template <class Number>
RNNT_INLINE double log_of_total(const PathSums<Number>& sums) {
  const Vec<Number> largest = max_of_lanes(sums.exponent);
  if (largest[0] == static_cast<Number>(-kInfinity)) return -kInfinity;
  const double mantissa =
      exact_sum_of_lanes(PathSums<Number>{sums.mantissa, sums.exponent - largest}.value());
  const auto total = PathSums<double>{splat(mantissa), splat<double>(largest[0])}.normalised();
  return log(total.mantissa)[0] + total.exponent[0] * kLogOf2;
}

template <class Mask, class Sums>
RNNT_INLINE Sums choose(Mask mask, const Sums& if_set, const Sums& otherwise) {
  return {mask ? if_set.mantissa : otherwise.mantissa, mask ? if_set.exponent : otherwise.exponent};
}

// Lanes [First, First + kLanes) of the concatenation of two vectors, where First is 1 or kLanes - 1.
template <int First, class V>
RNNT_INLINE V slide(V low, V high) {
#if RNNT_VECTOR_BYTES == 32
  // GCC would take two permutations across the halves, which are slow.
  constexpr int kBytes = First * sizeof(ElementOf<V>);
  const auto middle = bit_cast<__m256i>(slice<kLanesOf<V> / 2, kLanesOf<V>>(low, high));
  return bit_cast<V>(kBytes < 16 ? _mm256_alignr_epi8(middle, bit_cast<__m256i>(low), kBytes % 16)
                                 : _mm256_alignr_epi8(bit_cast<__m256i>(high), middle, kBytes % 16));
#else
  return slice<First, kLanesOf<V>>(low, high);
#endif
}

// Moves each sum one lane up or down. `behind` is the neighbouring vector, which fills the empty lane.
template <bool Up, class Sums>
RNNT_INLINE Sums shifted(const Sums& sums, const Sums& behind) {
  if constexpr (Up) {
    constexpr int kLast = kLanes<typename Sums::Number> - 1;
    return {slide<kLast>(behind.mantissa, sums.mantissa), slide<kLast>(behind.exponent, sums.exponent)};
  } else {
    return {slide<1>(sums.mantissa, behind.mantissa), slide<1>(sums.exponent, behind.exponent)};
  }
}

// Sums in memory, eight bytes each. They need no alignment, and start anywhere.
template <class Number>
class SumArray;

// The mantissas, and after them the exponents.
template <>
class SumArray<float> {
 public:
  SumArray() = default;
  RNNT_INLINE SumArray(double* memory, int64_t count)
      : mantissas_(reinterpret_cast<float*>(memory)), count_(count) {}

  RNNT_INLINE SumArray from(int64_t first) const {
    SumArray rest = *this;
    rest.mantissas_ += first;
    return rest;
  }

  RNNT_INLINE PathSums<float> load(int64_t i) const {
    return {load_as<Floats>(mantissas_ + i), load_as<Floats>(mantissas_ + count_ + i)};
  }

  RNNT_INLINE void store(int64_t i, const PathSums<float>& sums) const {
    store_as(mantissas_ + i, sums.mantissa);
    store_as(mantissas_ + count_ + i, sums.exponent);
  }

 private:
  float* mantissas_;
  int64_t count_;
};

template <>
class SumArray<double> {
 public:
  SumArray() = default;
  RNNT_INLINE SumArray(double* memory, int64_t /*count*/) : packed_(memory) {}

  RNNT_INLINE SumArray from(int64_t first) const { return {packed_ + first, 0}; }

  RNNT_INLINE PathSums<double> load(int64_t i) const {
    return PathSums<double>::unpacked(load_as<Doubles>(packed_ + i));
  }

  RNNT_INLINE void store(int64_t i, const PathSums<double>& sums) const {
    store_as(packed_ + i, sums.packed());
  }

 private:
  double* packed_;
};

// Lanes [first, first + kLanes) of a row of `count`; those outside it are zero. The row has kLaneSlack
// readable entries on either side.
template <class Number>
RNNT_INLINE PathSums<Number> load_within(const SumArray<Number>& row, int first, int count) {
  if (first >= 0 && first + kLanes<Number> <= count) return row.load(first);
  first = clamped(first, -kLanes<Number>, count);
  const Vec<Number> lane = iota<Number>();
  const auto is_inside = (lane >= static_cast<Number>(-first)) & (lane < static_cast<Number>(count - first));
  return choose(is_inside, row.load(first), PathSums<Number>::zero());
}

}  // namespace rnnt::cpu::RNNT_ISA
