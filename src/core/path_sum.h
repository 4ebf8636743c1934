// A sum over paths as mantissa * 2^exponent: the arithmetic of forward-backward, on either engine.
//
// Such sums span far more than a double's range, even within one frame. As logarithms they would need an exp
// and a log in every addition, and float64 to keep their digits. With an exponent of its own, a sum is added
// by a maximum, two shifts and a multiply-add, and a float32 mantissa keeps its digits at any size.
//
// The exponent is a whole number in a floating-point type. So it cannot overflow, and -inf stands for zero.
#pragma once

#include "core/platform.h"

namespace rnnt {

// Float32 sums may take a lower score as this one. If that mattered, their total would not pass fits_float.
constexpr float kLeastFloatScore = -2.905e6F;

// `Lanes` has the types and the basic operations of one number, or of a vector:
//   Number, Value, Bits   float or double; one or several of those; the same as unsigned integers
//   splat, max, min, fma  max and min return their second operand if the first is NaN
//   exact_fma             never rounds a product of floats
template <class Lanes>
struct PathSum {
  using Number = typename Lanes::Number;
  using Value = typename Lanes::Value;

  Value mantissa;  // positive and near 1, unless the exponent is -inf
  Value exponent;

  PathSum() = default;
  RNNT_INLINE PathSum(Value mantissa, Value exponent) : mantissa(mantissa), exponent(exponent) {}

  // Left to itself, GCC copies a struct of vectors through the stack, 16 bytes at a time.
  RNNT_INLINE PathSum(const PathSum& other) : PathSum(other.mantissa, other.exponent) {}
  RNNT_INLINE PathSum& operator=(const PathSum& other) {  // NOLINT(modernize-use-equals-default)
    mantissa = other.mantissa;
    exponent = other.exponent;
    return *this;
  }

  RNNT_INLINE static PathSum zero() { return {Lanes::splat(1), Lanes::splat(-kInfinity)}; }
  RNNT_INLINE static PathSum one() { return {Lanes::splat(1), Lanes::splat(0)}; }

  // exp(score). Past the reach of `Number` (see fits_float), only the exponent's leading digits are right.
  // A score that is known to be at least kLeastFloatScore takes two instructions less.
  template <bool IsInReach = false>
  RNNT_INLINE static PathSum of_score(Value score) {
    constexpr Number kLog2OfE = 1.4426950408889634;
    constexpr Number kLogOf2High = kIsFloat ? 0x1.62e43p-1 : 0x1.62e42fee00000p-1;
    constexpr Number kLogOf2Low = kIsFloat ? -0x1.05c61p-29 : 0x1.a39ef35793c76p-33;
    const Value whole = Lanes::fma(score, Lanes::splat(kLog2OfE), Lanes::splat(kRounder)) - kRounder;
    const Value rest = Lanes::fma(whole, Lanes::splat(-kLogOf2Low),
                                  Lanes::exact_fma(whole, Lanes::splat(-kLogOf2High), score));
    const Value x = IsInReach ? rest : Lanes::min(Lanes::max(rest, Lanes::splat(-1)), Lanes::splat(1));
    if constexpr (kIsFloat) {
      // A minimax fit, within 5e-9: a biased error would add up along a path.
      return {polynomial(x, 1, 1, 0.49999994, 0.166665196, 0.0416683964, 0.00836879667, 0.00138144335),
              whole};
    } else {
      return {polynomial(x, 1, 1, 1.0 / 2, 1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720, 1.0 / 5040, 1.0 / 40320,
                         1.0 / 362880, 1.0 / 3628800, 1.0 / 39916800, 1.0 / 479001600, 1.0 / 6227020800),
              whole};
    }
  }

  RNNT_INLINE PathSum operator*(const PathSum& other) const {
    return {mantissa * other.mantissa, exponent + other.exponent};
  }

  RNNT_INLINE PathSum operator+(const PathSum& other) const {
    const Value larger = Lanes::max(exponent, other.exponent);
    return {Lanes::fma(mantissa, power_of_two(exponent - larger),
                       other.mantissa * power_of_two(other.exponent - larger)),
            larger};
  }

  // The same sum with a mantissa in [1, 2). An operation can double or halve a mantissa, so sweeps call this
  // after a few dozen at most.
  RNNT_INLINE PathSum normalised() const {
    const auto bits = bit_cast<Bits>(mantissa);
    const auto biased = bit_cast<Value>(bits >> kMantissaBits | bit_cast<Bits>(Lanes::splat(kIntegers)));
    const Bits fraction = bits << (kBits - kMantissaBits) >> (kBits - kMantissaBits);
    return {bit_cast<Value>(fraction | bit_cast<Bits>(Lanes::splat(1))),
            exponent + (biased - (kIntegers + kBias))};
  }

  // A float64 sum in one double: the exponent plus the mantissa's distance from 1.5. That has the digits of a
  // float64 logarithm.
  RNNT_INLINE Value packed() const {
    const PathSum normal = normalised();
    return normal.exponent + (normal.mantissa - 1.5);
  }

  RNNT_INLINE static PathSum unpacked(Value packed) {
    const Value whole = (packed + kRounder) - kRounder;
    return {Lanes::min(Lanes::max(packed - whole, Lanes::splat(-0.5)), Lanes::splat(0.5)) + 1.5, whole};
  }

  // As a plain number, for a probability.
  RNNT_INLINE Value value() const {
    // Scores that cancel past a double's reach can leave any exponent.
    return mantissa * power_of_two(kIsFloat ? exponent : Lanes::min(exponent, Lanes::splat(64)));
  }

 private:
  using Bits = typename Lanes::Bits;
  static constexpr int kBits = 8 * sizeof(Number);
  static constexpr bool kIsFloat = kBits == 32;
  static constexpr int kMantissaBits = kIsFloat ? 23 : 52;
  static constexpr Number kBias = kIsFloat ? 127 : 1023;
  static constexpr Number kIntegers = kIsFloat ? 0x1p23 : 0x1p52;  // its mantissa counts in ones
  // Adding this rounds to a whole number, and leaves that in the low bits.
  static constexpr Number kRounder = 1.5 * kIntegers;

  // 0 below the normal numbers, and for the NaN of two exponents of -inf.
  RNNT_INLINE static Value power_of_two(Value whole) {
    const Value biased = Lanes::max(whole, Lanes::splat(-kBias)) + (kRounder + kBias);
    return bit_cast<Value>(bit_cast<Bits>(biased) << kMantissaBits);
  }

  template <class... Rest>
  RNNT_INLINE static Value polynomial(Value x, double constant, Rest... rest) {
    if constexpr (sizeof...(rest) == 0) {
      return Lanes::splat(constant);
    } else {
      return Lanes::fma(polynomial(x, rest...), x, Lanes::splat(constant));
    }
  }
};

// Whether a lattice's float32 sums can stand, or it needs float64 ones. Its paths have at most `arcs` arcs,
// with no score above `largest`.
RNNT_INLINE bool fits_float(double log_total, double arcs, double largest, bool from_logits) {
  // Exponents are exact for scores and partial sums within this, 2^22 ln 2. The others cannot matter to a
  // total that is well within it.
  constexpr double kReach = 2.9e6;
  // An arc's share of the logarithm of the number of paths.
  constexpr double kMostEntropy = 4;
  // A mantissa's rounding is an absolute error of the cost, and so takes digits from a smaller one. From
  // logits, the rows' sums have taken those already.
  constexpr double kSmallestCost = 4;
  const double spare = kReach - arcs * (max(largest, 0.0) + kMostEntropy);
  const double size = max(log_total, -log_total);
  return spare > 0 && (log_total == -kInfinity || size < spare) && (from_logits || size >= kSmallestCost);
}

}  // namespace rnnt
