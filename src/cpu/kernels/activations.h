// The joiner's activations, each with its derivative. Errors are absolute, about one rounding of 1.
#pragma once

#include "core/joint.h"
#include "cpu/kernels/simd_math.h"

namespace rnnt::cpu::RNNT_ISA {

template <class V>
struct Activated {
  V value;
  V derivative;
};

template <class V>
RNNT_INLINE V tanh(V x) {
  using Real = ElementOf<V>;
  // Past 20 it is 1 in any precision; the bound keeps exp in its range.
  const V power = exp(min(splat(Real{40}), x + x));
  return (power - Real{1}) / (power + Real{1});
}

// The probability that a standard normal number is below x, given bell = exp(-x * x / 2).
RNNT_INLINE Floats normal_below(Floats x, Floats bell) {
  // A minimax fit of the tail beyond |x|, within 2e-8.
  const Floats t = 1.0F / fma(max(-x, x), splat(0.28F), splat(1.0F));
  const Floats tail =
      bell * t *
      polynomial(t, 0.116729692F, 0.0662260251F, 0.271980891F, -0.240679854F, 0.392073287F, -0.106330052F);
  return x > 0 ? 1.0F - tail : tail;
}

RNNT_INLINE Doubles normal_below(Doubles x, Doubles /*bell*/) {
  for (int i = 0; i < kLanes<double>; ++i) x[i] = __builtin_erfc(-kRootOfHalf * x[i]) / 2;
  return x;
}

template <class V>
RNNT_INLINE Activated<V> activate(int activation, V x) {
  using Real = ElementOf<V>;
  const V one = splat(Real{1});
  switch (activation) {
    case RNNT_ACTIVATION_TANH: {
      const V value = tanh(x);
      return {value, fma(-value, value, one)};
    }
    case RNNT_ACTIVATION_RELU: return {max(V{}, x), x > 0 ? one : V{}};
    case RNNT_ACTIVATION_SIGMOID: {
      const V value = one / (one + exp(min(splat(Real{80}), -x)));
      return {value, fma(-value, value, value)};
    }
    case RNNT_ACTIVATION_GELU: {
      const V bell = exp(max(splat(Real{-1000}), x * x * Real{-0.5}));
      const V below = normal_below(x, bell);
      return {x * below, fma(x * static_cast<Real>(kNormalDensityAt0), bell, below)};
    }
    case RNNT_ACTIVATION_LEAKY_RELU: {
      const V derivative = x > 0 ? one : splat(static_cast<Real>(kLeakySlope));
      return {x * derivative, derivative};
    }
    default: return {x, one};
  }
}

}  // namespace rnnt::cpu::RNNT_ISA
