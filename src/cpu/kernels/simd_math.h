// exp and log over the ranges that a softmax needs. NaN stays NaN.
#pragma once

#include "cpu/kernels/simd.h"

namespace rnnt::cpu::RNNT_ISA {

constexpr double kLog2OfE = 1.4426950408889634;
constexpr double kLogOf2 = 0.6931471805599453;

template <class V, class... Rest>
RNNT_INLINE V polynomial(V x, ElementOf<V> constant, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return splat(constant);
  } else {
    return fma(polynomial(x, rest...), x, splat(constant));
  }
}

// For x <= 80. exp(0) is exactly 1 and exp(-inf) exactly 0. Rounding x * log2(e) costs a relative
// error of |x| ulps, as the subtraction that made x already did; the minimax fit adds 1e-7.
#if RNNT_VECTOR_BYTES == 64
RNNT_INLINE Floats exp(Floats x) {
  // scalef rounds its exponent down, so a fraction in [0, 1) saves a subtraction.
  const Floats power = x * static_cast<float>(kLog2OfE);
  const Floats fraction = _mm512_reduce_ps(power, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);
  return _mm512_scalef_ps(
      polynomial(fraction, 1.0F, 0.693151295F, 0.240164444F, 0.0557999127F, 0.00901702978F, 0.00186713017F),
      power);
}

RNNT_INLINE Floats add_exp(Floats sum, Floats x) { return sum + exp(x); }
#else
template <int Count>
struct ExpFactors {
  Floats mantissa[Count];
  Floats power_of_two[Count];

  RNNT_INLINE explicit ExpFactors(const Floats (&x)[Count]) {
    constexpr auto kScale = static_cast<float>(kLog2OfE);
    // Adding 1.5 * 2^23 rounds to an integer, and leaves it in the low bits as a biased exponent.
    constexpr float kRounder = 0x1.8p23F + 127;
    Floats fraction[Count];
    Floats rounded[Count];
    for (int i = 0; i < Count; ++i) fraction[i] = max(splat(-127 / kScale), x[i]);
    for (int i = 0; i < Count; ++i) rounded[i] = fma(fraction[i], splat(kScale), splat(kRounder));
    for (int i = 0; i < Count; ++i) fraction[i] = fma(fraction[i], splat(kScale), kRounder - rounded[i]);
    for (int i = 0; i < Count; ++i) mantissa[i] = splat(0.00132694072F);
    constexpr float kCoefficients[] = {0.00967129413F, 0.0555071123F, 0.240222469F, 0.693147004F, 1.0F};
#pragma GCC unroll 5
    for (const float coefficient : kCoefficients) {
      for (int i = 0; i < Count; ++i) mantissa[i] = fma(mantissa[i], fraction[i], splat(coefficient));
    }
    for (int i = 0; i < Count; ++i) power_of_two[i] = bit_cast<Floats>(bit_cast<Words>(rounded[i]) << 23);
  }
};

RNNT_INLINE Floats exp(Floats x) {
  const ExpFactors<1> factors({x});
  return factors.mantissa[0] * factors.power_of_two[0];
}

// sum + exp(x), with the addition for free.
RNNT_INLINE Floats add_exp(Floats sum, Floats x) {
  const ExpFactors<1> factors({x});
  return fma(factors.mantissa[0], factors.power_of_two[0], sum);
}

// Two at once take a third less time, since their chains of instructions alternate.
RNNT_INLINE void exp_of_both(Floats& x, Floats& y) {
  const ExpFactors<2> factors({x, y});
  x = factors.mantissa[0] * factors.power_of_two[0];
  y = factors.mantissa[1] * factors.power_of_two[1];
}

RNNT_INLINE void add_exp_of_both(Floats (&sums)[2], Floats x, Floats y) {
  const ExpFactors<2> factors({x, y});
  for (int i = 0; i < 2; ++i) sums[i] = fma(factors.mantissa[i], factors.power_of_two[i], sums[i]);
}
#endif

// For x <= 700.
RNNT_INLINE Doubles exp(Doubles x) {
  constexpr double kRounder = 0x1.8p52 + 1023;
  constexpr double kLogOf2High = 0x1.62e42fee00000p-1;
  constexpr double kLogOf2Low = 0x1.a39ef35793c76p-33;
  const Doubles bounded = max(splat(-1023 * kLogOf2), x);
  const Doubles rounded = fma(bounded, splat(kLog2OfE), splat(kRounder));
  const Doubles whole = rounded - kRounder;
  const Doubles rest = fma(whole, splat(-kLogOf2Low), fma(whole, splat(-kLogOf2High), bounded));
  const Doubles mantissa =
      polynomial(rest, 1.0, 1.0, 1.0 / 2, 1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720, 1.0 / 5040, 1.0 / 40320,
                 1.0 / 362880, 1.0 / 3628800, 1.0 / 39916800, 1.0 / 479001600, 1.0 / 6227020800);
  return mantissa * bit_cast<Doubles>(bit_cast<Vec<uint64_t>>(rounded) << 52);
}

RNNT_INLINE Doubles add_exp(Doubles sum, Doubles x) { return sum + exp(x); }

template <class V>
RNNT_INLINE void exp_of_both(V& x, V& y) {
  x = exp(x);
  y = exp(y);
}

template <class V>
RNNT_INLINE void add_exp_of_both(V (&sums)[2], V x, V y) {
  sums[0] = add_exp(sums[0], x);
  sums[1] = add_exp(sums[1], y);
}

// For x in [0, 1]. Even and odd terms are summed apart, which halves the chain.
RNNT_INLINE Floats log1p(Floats x) {
  const Floats square = x * x;
  const Floats even =
      polynomial(square, -0.499999315F, -0.24958019F, -0.153448805F, -0.057457231F, -0.00329046859F);
  const Floats odd = polynomial(square, 0.333304644F, 0.196921021F, 0.106611282F, 0.0200862419F);
  return fma(fma(odd, x, even), square, x);
}

// For x in [0, 1], as 2 atanh(x / (2 + x)).
RNNT_INLINE Doubles log1p(Doubles x) {
  const Doubles ratio = x / (x + 2.0);
  return ratio * polynomial(ratio * ratio, 2.0, 2.0 / 3, 2.0 / 5, 2.0 / 7, 2.0 / 9, 2.0 / 11, 2.0 / 13,
                            2.0 / 15, 2.0 / 17, 2.0 / 19, 2.0 / 21, 2.0 / 23, 2.0 / 25, 2.0 / 27, 2.0 / 29,
                            2.0 / 31, 2.0 / 33);
}

// For x >= 1. At 0 it is finite, so that a row of -inf keeps scores of -inf.
template <class V>
RNNT_INLINE V log(V x) {
  using Real = ElementOf<V>;
  using Bits = std::conditional_t<sizeof(Real) == 4, uint32_t, uint64_t>;
  constexpr int kMantissaBits = sizeof(Real) == 4 ? 23 : 52;
  constexpr Real kBias = sizeof(Real) == 4 ? 127 : 1023;
  constexpr Real kIntegers = Bits{1} << kMantissaBits;  // its mantissa counts in ones
  const auto bits = bit_cast<Vec<Bits>>(x);
  const V exponent = bit_cast<V>(bits >> kMantissaBits | bit_cast<Bits>(kIntegers)) - (kIntegers + kBias);
  const V mantissa = bit_cast<V>((bits & ((Bits{1} << kMantissaBits) - 1)) | bit_cast<Bits>(Real{1}));
  return fma(exponent, splat(static_cast<Real>(kLogOf2)), log1p(mantissa - Real{1})) + x * Real{0};
}

}  // namespace rnnt::cpu::RNNT_ISA
