// Log-sum-exp for alpha and beta. They reach thousands while their differences matter to 1e-7, so they are
// doubles; only the bounded correction log1p(exp(-|a - b|)) is computed as Real.
#pragma once

#include "cpu/kernels/simd_math.h"
#include "cpu/kernels/simd_storage.h"
#include "cpu/kernels/sweep_task.h"

namespace rnnt::cpu::RNNT_ISA {

static_assert(kLanes<float> <= kLaneSlack);

// As many doubles as a vector has Reals.
template <class Real>
struct LogSums {
  static constexpr int kParts = sizeof(double) / sizeof(Real);
  static constexpr int kHalf = kLanes<double>;
  Doubles part[kParts];

  template <class Make>
  RNNT_INLINE static LogSums of(Make make) {
    if constexpr (kParts == 1) {
      return {{make(0)}};
    } else {
      return {{make(0), make(1)}};
    }
  }

  RNNT_INLINE static LogSums load(const double* from) {
    return of([&](int p) { return load_as<Doubles>(from + p * kHalf); });
  }

  // Lanes [first, first + kLanes) of a row of `count`; those outside it are -inf. The row has
  // kLaneSlack readable entries on either side.
  RNNT_INLINE static LogSums load_within(const double* row, int first, int count) {
    if (first >= 0 && first + kLanes<Real> <= count) return load(row + first);
    first = clamped(first, -kLanes<Real>, count);
    return of([&](int p) {
      const auto lane = bit_cast<Vec<uint64_t>>(iota<int64_t>() + (first + p * kHalf));
      const auto inside = lane < static_cast<uint64_t>(count);
      return inside ? load_as<Doubles>(row + first + p * kHalf) : splat(-kInfinity);
    });
  }

  RNNT_INLINE static LogSums widen(Vec<Real> values) {
    if constexpr (kParts == 1) {
      return {{values}};
    } else {
      return {{widen_half(slice<0, kHalf>(values, values)), widen_half(slice<kHalf, kHalf>(values, values))}};
    }
  }

  RNNT_INLINE Vec<Real> narrow() const {
    if constexpr (kParts == 1) {
      return part[0];
    } else {
      using Half = Vec<float, kHalf>;
      return slice<0, 2 * kHalf>(__builtin_convertvector(part[0], Half),
                                 __builtin_convertvector(part[1], Half));
    }
  }

  RNNT_INLINE void store(double* to) const {
    for (int p = 0; p < kParts; ++p) store_as(to + p * kHalf, part[p]);
  }

  // Stores no more than `count` lanes.
  RNNT_INLINE void store_first(double* to, int count) const {
    for (int p = 0; p < kParts && p * kHalf < count; ++p)
      store_some(to + p * kHalf, part[p], count - p * kHalf);
  }

  RNNT_INLINE LogSums operator+(const LogSums& other) const {
    return of([&](int p) { return part[p] + other.part[p]; });
  }

  RNNT_INLINE LogSums operator+(double value) const {
    return of([&](int p) { return part[p] + value; });
  }

 private:
  RNNT_INLINE static Doubles widen_half(Vec<float, kHalf> half) {
#if RNNT_VECTOR_BYTES >= 32
    return RNNT_X86(cvtps_pd)(half);
#else
    return __builtin_convertvector(half, Doubles);
#endif
  }
};

template <class Real>
RNNT_INLINE LogSums<Real> log_add(const LogSums<Real>& a, const LogSums<Real>& b) {
  const auto high = LogSums<Real>::of([&](int p) { return max(a.part[p], b.part[p]); });
  const auto gap = LogSums<Real>::of([&](int p) { return min(a.part[p], b.part[p]) - high.part[p]; });
  // The gap between two -inf is NaN, which this max replaces by kFarApart, whose exp is 0.
  constexpr Real kFarApart = -1000;
  return high + LogSums<Real>::widen(log1p(exp(max(gap.narrow(), splat(kFarApart)))));
}

// Adds in double, whatever the vector's type.
template <class V>
RNNT_INLINE double exact_sum_of_lanes(V values) {
  using Sums = LogSums<ElementOf<V>>;
  const Sums wide = Sums::widen(values);
  return sum_of_lanes(Sums::kParts == 1 ? wide.part[0] : wide.part[0] + wide.part[Sums::kParts - 1])[0];
}

// exp of a log-posterior, which rounding or huge scores can carry above 0.
template <class Real>
RNNT_INLINE Vec<Real> posterior(const LogSums<Real>& log_posterior) {
  return exp(min(log_posterior.narrow(), splat(Real{1})));
}

// Writes nothing past `count`: the other sweep's rows may begin there.
RNNT_INLINE void copy_sums(const double* from, int count, double* to) {
  int i = 0;
  for (; i + kLanes<double> <= count; i += kLanes<double>) store(to + i, load(from + i));
  store_some(to + i, load(from + i), count - i);
}

// The log-sum-exp of a[i] + b[i]. With alpha and beta of one step, that is the log-total over all paths.
inline double log_dot(const double* a, const double* b, int count) {
  double peak = -kInfinity;
  for (int i = 0; i < count; ++i) peak = rnnt::max(peak, a[i] + b[i]);
  if (peak == -kInfinity) return peak;
  Doubles sums{};
  for (int i = 0; i < count; i += kLanes<double>) {
    const auto both = LogSums<double>::load_within(a, i, count) + LogSums<double>::load_within(b, i, count);
    sums += exp(both.part[0] - peak);
  }
  return peak + log(sum_of_lanes(sums))[0];
}

}  // namespace rnnt::cpu::RNNT_ISA
