// Instructions on floating-point numbers. The approximate ones err by as much as the PTX manual allows.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cmath>
#include <limits>

#include "kernel.h"

namespace runner {
namespace {

template <class T>
using BitsOf = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;

// A GPU's float32 arithmetic gives only this NaN.
float canonical(float x) { return std::isnan(x) ? bit_cast<float>(0x7fffffffU) : x; }
double canonical(double x) { return x; }

float flushed(float x) { return std::abs(x) < 0x1p-126F ? std::copysign(0.0F, x) : x; }

// A NaN loses to a number, and -0 is below +0.
template <bool Greater, class T>
T extreme(T a, T b) {
  const auto a_bits = bit_cast<BitsOf<T>>(a);
  const auto b_bits = bit_cast<BitsOf<T>>(b);
  const T of_equals = bit_cast<T>(Greater ? a_bits & b_bits : a_bits | b_bits);
  const T of_others = (Greater ? a > b : a < b) ? a : b;
  const T of_numbers = a == b ? of_equals : of_others;
  return canonical(std::isnan(b) ? a : of_numbers);
}

template <bool Greater>
float extreme_or_nan(float a, float b) {
  return std::isunordered(a, b) ? canonical(a + b) : extreme<Greater>(a, b);
}

// From -most to most, as a fixed function of the operand.
int error_for(float operand, int most) {
  return static_cast<int>((bit_cast<uint32_t>(operand) * 0x9e3779b9U >> 16) * (2 * most + 1) >> 16) - most;
}

// A power of two stays exact, as do zero, infinity and NaN.
float off_by_ulps(float result, float operand, int most) {
  const auto bits = bit_cast<uint32_t>(result);
  const bool may_err = (bits & 0x7fffff) != 0 && std::abs(result) < 0x1p127F && std::abs(result) > 0x1p-126F;
  return canonical(bit_cast<float>(bits + (may_err ? error_for(operand, most) : 0)));
}

// exp2f would keep the loop over lanes from being vectorised.
float approximate_exp2(float x) {
  const float above_floor = x > -200 ? x : -200;
  const float bounded = above_floor < 200 ? above_floor : 200;
  const float whole = std::rint(bounded);
  const double rest = (bounded - whole) * M_LN2;
  double series = 1;
#pragma GCC unroll 9
  for (int term = 9; term > 0; --term) series = 1 + series * (rest * (1.0 / term));
  const auto scale = bit_cast<double>(static_cast<uint64_t>(static_cast<int>(whole) + 1023) << 52);
  const auto result = static_cast<float>(series * scale);
  return off_by_ulps(std::isnan(x) ? x : result, x, 2);
}

// Near 1 the error is absolute, and elsewhere relative.
float approximate_log2(float x) {
  const double exact = std::log2(double{x});
  if (!std::isfinite(exact) || exact == std::rint(exact)) return canonical(static_cast<float>(exact));
  return static_cast<float>(exact + error_for(x, 2) * 0x1p-24 * std::fmax(1, std::abs(exact)));
}

// It reads and writes only the upper 32 bits.
double approximate_reciprocal(double x) {
  const auto upper = [](double value) { return bit_cast<double>(bit_cast<uint64_t>(value) >> 32 << 32); };
  return upper(1 / upper(x));
}

enum class Toward { kZero, kBelow };

// a + b, where `a` may be a product of two floats.
template <Toward Direction>
float directed_sum(double a, double b) {
  const double sum = a + b;
  const double part = sum - a;
  const double lost = (a - (sum - part)) + (b - part);
  const auto nearest = static_cast<float>(sum);
  const double excess = (nearest - sum) - lost;
  if (Direction == Toward::kBelow)
    return canonical(excess > 0 ? std::nextafter(nearest, -INFINITY) : nearest);
  return canonical((nearest > 0 ? excess > 0 : excess < 0) ? std::nextafter(nearest, 0.0F) : nearest);
}

template <class Integer, class T>
Integer saturated(T whole) {
  using Limits = std::numeric_limits<Integer>;
  if (std::isnan(whole))
    return sizeof(T) == 4 && sizeof(Integer) == 4 ? 0 : Integer{1} << (8 * sizeof(Integer) - 1);
  if (whole >= static_cast<T>(Limits::max())) return Limits::max();
  return whole <= static_cast<T>(Limits::min()) ? Limits::min() : static_cast<Integer>(whole);
}

template <class T, class Integer>
void add_conversions(InstructionSet& set, const std::string& type, const std::string& integer) {
  set["cvt.rn" + type + integer] = lanewise<Integer>([](Integer a) { return static_cast<T>(a); });
  set["cvt.rzi" + integer + type] = lanewise<T>([](T a) { return saturated<Integer>(std::trunc(a)); });
  set["cvt.rni" + integer + type] = lanewise<T>([](T a) { return saturated<Integer>(std::rint(a)); });
}

template <class T>
void add_comparisons(InstructionSet& set, const std::string& type) {
  const auto add = [&](const std::string& name, const std::string& opposite, auto holds) {
    static const auto kHolds = holds;
    set["setp." + name + type] = lanewise<T, T>([](T a, T b) { return uint32_t{kHolds(a, b)}; });
    set["setp." + opposite + type] = lanewise<T, T>([](T a, T b) { return uint32_t{!kHolds(a, b)}; });
  };
  add("eq", "neu", [](T a, T b) { return a == b; });
  add("ne", "equ", [](T a, T b) { return std::islessgreater(a, b); });
  add("lt", "geu", [](T a, T b) { return a < b; });
  add("le", "gtu", [](T a, T b) { return a <= b; });
  add("gt", "leu", [](T a, T b) { return a > b; });
  add("ge", "ltu", [](T a, T b) { return a >= b; });
  add("nan", "num", [](T a, T b) { return std::isunordered(a, b); });
}

template <class T>
void add_arithmetic(InstructionSet& set, const std::string& type) {
  set["add" + type] = set["add.rn" + type] = lanewise<T, T>([](T a, T b) { return canonical(a + b); });
  set["sub" + type] = set["sub.rn" + type] = lanewise<T, T>([](T a, T b) { return canonical(a - b); });
  set["mul" + type] = set["mul.rn" + type] = lanewise<T, T>([](T a, T b) { return canonical(a * b); });
  set["fma.rn" + type] = lanewise<T, T, T>([](T a, T b, T c) { return canonical(std::fma(a, b, c)); });
  set["div.rn" + type] = lanewise<T, T>([](T a, T b) { return canonical(a / b); });
  set["rcp.rn" + type] = lanewise<T>([](T a) { return canonical(1 / a); });
  set["sqrt.rn" + type] = lanewise<T>([](T a) { return canonical(std::sqrt(a)); });
  set["neg" + type] = lanewise<T>([](T a) { return -a; });
  set["abs" + type] = lanewise<T>([](T a) { return std::abs(a); });
  set["copysign" + type] = lanewise<T, T>([](T sign, T size) { return std::copysign(size, sign); });
  set["min" + type] = lanewise<T, T>([](T a, T b) { return extreme<false>(a, b); });
  set["max" + type] = lanewise<T, T>([](T a, T b) { return extreme<true>(a, b); });
  set["cvt.rni" + type + type] = lanewise<T>([](T a) { return std::rint(a); });
  set["cvt.rzi" + type + type] = lanewise<T>([](T a) { return std::trunc(a); });
  set["cvt.rmi" + type + type] = lanewise<T>([](T a) { return std::floor(a); });
  set["cvt.rpi" + type + type] = lanewise<T>([](T a) { return std::ceil(a); });
  add_comparisons<T>(set, type);
  add_conversions<T, int32_t>(set, type, ".s32");
  add_conversions<T, uint32_t>(set, type, ".u32");
  add_conversions<T, int64_t>(set, type, ".s64");
  add_conversions<T, uint64_t>(set, type, ".u64");
}

// The toolkit's own conversions for the host, from and to the low 16 bits.
template <class Half>
float widened(uint32_t bits) {
  return bit_cast<Half>(static_cast<uint16_t>(bits));
}

template <class Half>
uint32_t narrowed(float value) {
  return bit_cast<uint16_t>(Half(value));
}

// A single half is the low one of a pair.
template <class Half>
void add_halves(InstructionSet& set, const std::string& type) {
  const auto add = [&](const std::string& name, auto function) {
    static const auto kFunction = function;
    set[name + type] = set[name + type + "x2"] = lanewise<uint32_t, uint32_t>([](uint32_t a, uint32_t b) {
      const auto half = [&](int at) {
        return narrowed<Half>(kFunction(widened<Half>(a >> at), widened<Half>(b >> at))) << at;
      };
      return half(16) | half(0);
    });
  };
  add("min", [](float a, float b) { return extreme<false>(a, b); });
  add("max", [](float a, float b) { return extreme<true>(a, b); });
  add("min.NaN", [](float a, float b) { return extreme_or_nan<false>(a, b); });
  add("max.NaN", [](float a, float b) { return extreme_or_nan<true>(a, b); });
  set["cvt.f32" + type] = lanewise<uint32_t>([](uint32_t a) { return widened<Half>(a); });
  set["cvt.rn" + type + ".f32"] = lanewise<float>([](float a) { return narrowed<Half>(a); });
  set["cvt.rn" + type + "x2.f32"] = lanewise<float, float>(
      [](float high, float low) { return narrowed<Half>(high) << 16 | narrowed<Half>(low); });
}

}  // namespace

void add_float_instructions(InstructionSet& set) {
  add_arithmetic<float>(set, ".f32");
  add_arithmetic<double>(set, ".f64");
  add_halves<__half>(set, ".f16");
  add_halves<__nv_bfloat16>(set, ".bf16");
  set["cvt.f64.f32"] = lanewise<float>([](double a) { return a; });
  set["cvt.rn.f32.f64"] = lanewise<double>([](double a) { return static_cast<float>(a); });
  set["cvt.sat.f32.f32"] =
      lanewise<float>([](float a) { return extreme<false>(extreme<true>(a, 0.0F), 1.0F); });
  set["min.NaN.f32"] = lanewise<float, float>([](float a, float b) { return extreme_or_nan<false>(a, b); });
  set["max.NaN.f32"] = lanewise<float, float>([](float a, float b) { return extreme_or_nan<true>(a, b); });
  set["add.rz.f32"] =
      lanewise<float, float>([](float a, float b) { return directed_sum<Toward::kZero>(a, b); });
  set["fma.rm.f32"] = lanewise<float, float, float>(
      [](double a, float b, float c) { return directed_sum<Toward::kBelow>(a * b, c); });

  set["ex2.approx.f32"] = lanewise<float>([](float a) { return approximate_exp2(a); });
  set["ex2.approx.ftz.f32"] = lanewise<float>([](float a) { return flushed(approximate_exp2(a)); });
  set["lg2.approx.f32"] = lanewise<float>([](float a) { return approximate_log2(a); });
  set["lg2.approx.ftz.f32"] = lanewise<float>([](float a) { return approximate_log2(flushed(a)); });
  set["rcp.approx.ftz.f32"] =
      lanewise<float>([](float a) { return flushed(off_by_ulps(1 / flushed(a), a, 1)); });
  set["rcp.approx.ftz.f64"] = lanewise<double>([](double a) { return approximate_reciprocal(a); });
}

}  // namespace runner
