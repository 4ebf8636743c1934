// As many doubles as a vector has Reals, for sums that need more digits.
#pragma once

#include "cpu/kernels/simd.h"

namespace rnnt::cpu::RNNT_ISA {

template <class Real>
struct Widened {
  static constexpr int kParts = sizeof(double) / sizeof(Real);
  static constexpr int kHalf = kLanes<double>;
  Doubles part[kParts];

  template <class Make>
  RNNT_INLINE static Widened of(Make make) {
    if constexpr (kParts == 1) {
      return {{make(0)}};
    } else {
      return {{make(0), make(1)}};
    }
  }

  RNNT_INLINE static Widened load(const double* from) {
    return of([&](int p) { return load_as<Doubles>(from + p * kHalf); });
  }

  RNNT_INLINE static Widened widen(Vec<Real> values) {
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

  RNNT_INLINE Widened operator+(const Widened& other) const {
    return of([&](int p) { return part[p] + other.part[p]; });
  }

  RNNT_INLINE Widened operator+(double value) const {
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

// Adds in double, whatever the vector's type.
template <class V>
RNNT_INLINE double exact_sum_of_lanes(V values) {
  using Sums = Widened<ElementOf<V>>;
  const Sums wide = Sums::widen(values);
  return sum_of_lanes(Sums::kParts == 1 ? wide.part[0] : wide.part[0] + wide.part[Sums::kParts - 1])[0];
}

}  // namespace rnnt::cpu::RNNT_ISA
