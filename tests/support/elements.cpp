#include "support/elements.h"

#include <cmath>

namespace test {
namespace {

struct HalfFormat {
  int mantissa_bits;
  int bias;

  int infinity() const { return (2 * bias + 1) << mantissa_bits; }

  uint16_t encode(double value) const {
    if (std::isnan(value)) return 0x7fff;
    const int sign = std::signbit(value) ? 0x8000 : 0;
    if (std::abs(value) >= std::ldexp(1, bias + 1)) return sign | infinity();
    const int exponent = value == 0 ? 1 - bias : std::max(std::ilogb(value), 1 - bias);
    const auto steps =
        static_cast<int>(std::nearbyint(std::ldexp(std::abs(value), mantissa_bits - exponent)));
    return sign | (((exponent + bias - 1) << mantissa_bits) + steps);
  }

  double decode(uint16_t bits) const {
    const int magnitude = bits & 0x7fff;
    if (magnitude > infinity()) return NAN;
    const int exponent = std::max(magnitude >> mantissa_bits, 1);
    const int steps = magnitude - ((exponent - 1) << mantissa_bits);
    const double value =
        magnitude == infinity() ? HUGE_VAL : std::ldexp(steps, exponent - bias - mantissa_bits);
    return bits == magnitude ? value : -value;
  }
};

HalfFormat half_format(int dtype) { return dtype == RNNT_FLOAT16 ? HalfFormat{10, 15} : HalfFormat{7, 127}; }

}  // namespace

size_t element_bytes(int dtype) { return dtype == RNNT_FLOAT64 ? 8 : dtype == RNNT_FLOAT32 ? 4 : 2; }

int real_dtype(int dtype) { return dtype == RNNT_FLOAT64 ? RNNT_FLOAT64 : RNNT_FLOAT32; }

double epsilon(int dtype) {
  if (dtype == RNNT_FLOAT64) return 0x1p-52;
  return dtype == RNNT_FLOAT32 ? 0x1p-23 : std::ldexp(1, -half_format(dtype).mantissa_bits);
}

double round_to(int dtype, double value) {
  if (dtype == RNNT_FLOAT64) return value;
  if (dtype == RNNT_FLOAT32) return static_cast<float>(value);
  return half_format(dtype).decode(half_format(dtype).encode(value));
}

double read_element(int dtype, const void* array, int64_t index) {
  if (dtype == RNNT_FLOAT64) return static_cast<const double*>(array)[index];
  if (dtype == RNNT_FLOAT32) return static_cast<const float*>(array)[index];
  return half_format(dtype).decode(static_cast<const uint16_t*>(array)[index]);
}

void write_element(int dtype, void* array, int64_t index, double value) {
  if (dtype == RNNT_FLOAT64) {
    static_cast<double*>(array)[index] = value;
  } else if (dtype == RNNT_FLOAT32) {
    static_cast<float*>(array)[index] = static_cast<float>(value);
  } else {
    static_cast<uint16_t*>(array)[index] = half_format(dtype).encode(value);
  }
}

std::vector<double> Elements::read(int64_t first, int64_t count) const {
  const std::vector<char> raw = bytes_.read(first * element_bytes(dtype_), count * element_bytes(dtype_));
  std::vector<double> values(count);
  for (int64_t i = 0; i < count; ++i) values[i] = read_element(dtype_, raw.data(), i);
  return values;
}

void Elements::write(int64_t first, const std::vector<double>& values) const {
  std::vector<char> raw(values.size() * element_bytes(dtype_));
  for (size_t i = 0; i < values.size(); ++i)
    write_element(dtype_, raw.data(), static_cast<int64_t>(i), values[i]);
  bytes_.write(first * element_bytes(dtype_), raw);
}

}  // namespace test
