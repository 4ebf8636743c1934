// The joiner's hidden layer and its product with the weights, which both passes compute alike.
#pragma once

#include "cpu/kernels/matrix.h"

namespace rnnt::cpu::RNNT_ISA {

template <class V>
RNNT_INLINE V tanh(V x) {
  using Real = ElementOf<V>;
  // Past 20 it is 1 in any precision; the bound keeps exp in its range.
  const V power = exp(min(splat(Real{40}), x + x));
  return (power - Real{1}) / (power + Real{1});
}

template <class Storage>
struct Hidden {
  using Real = RealOf<Storage>;
  using Units = UnitsOf<Storage>;
  using Unit = typename Units::Unit;
  static constexpr int kWidth = kLanes<Real>;

  const Joint& problem;
  const JointMemory& memory;

  // A cell's hidden units, zero past D; with `slopes`, also their derivatives.
  template <bool WithSlopes>
  RNNT_INLINE void compute(const JointCell& cell, Real* values, Real* slopes) const {
    const Storage* encoder =
        static_cast<const Storage*>(problem.inputs[kEncoder]) + problem.encoder_row(cell.b, cell.t);
    const Storage* predictor =
        static_cast<const Storage*>(problem.inputs[kPredictor]) + problem.predictor_row(cell.b, cell.u);
    const int width = problem.width;
    const int activation = problem.activation;
    const bool drops = problem.seed != nullptr;
    const CellNoise noise(problem.seed, cell.b, cell.t, cell.u);
    int d = 0;
    for (; d < width; d += kWidth) {
      Vec<Real> value = load_some(encoder + d, width - d) + load_some(predictor + d, width - d);
      Vec<Real> slope = splat(Real{1});
      if (activation == RNNT_ACTIVATION_TANH) {
        value = tanh(value);
        slope = fma(-value, value, slope);
      } else if (activation == RNNT_ACTIVATION_RELU) {
        slope = value > 0 ? slope : Vec<Real>{};
        value = max(Vec<Real>{}, value);
      }
      if (drops) {
        const Vec<Real> factor = dropout_factor(noise, d);
        value *= factor;
        slope *= factor;
      }
      store(values + d, value);
      if constexpr (WithSlopes) store(slopes + d, slope);
    }
    fill(values + d, memory.padded_width - d, Real{0});
    if constexpr (WithSlopes) fill(slopes + d, memory.padded_width - d, Real{0});
  }

  // `count` numbers, a multiple of two vectors, into units along them.
  RNNT_INLINE static void pack_along(const Real* from, int count, Unit* to) {
    for (int i = 0; i < count; i += Units::kDepth * kWidth) {
      store_as(to + i / Units::kDepth,
               Units::along([&](int part) { return load(from + i + part * kWidth); }));
    }
  }

  // Rows `pitch` apart into one row of units across them.
  RNNT_INLINE static void pack_across(const Real* from, int64_t pitch, int count, Unit* to) {
    for (int i = 0; i < count; i += kWidth) {
      store_as(to + i, Units::across([&](int row) { return load(from + row * pitch + i); }));
    }
  }

  // The logits of `rows` rows of units, for the panel of classes from `first`.
  RNNT_INLINE void logits(const Unit* hidden, int64_t pitch, int rows, int first, Real* to,
                          int64_t to_pitch) const {
    const int64_t panel_steps = memory.padded_width / Units::kDepth;
    const Unit* panel = static_cast<const Unit*>(memory.class_panels) + first * panel_steps;
    const Real* bias = static_cast<const Real*>(memory.bias) + first;
    Product<Units>{hidden, pitch, 1, panel, kPanel<Real>, bias, 0, to, to_pitch}.run(
        rows, static_cast<int>(ceil_div(problem.width, Units::kDepth)));
  }

 private:
  RNNT_INLINE Vec<Real> dropout_factor(const CellNoise& noise, int first) const {
    const auto kept = noise.draw(iota<uint32_t>() + static_cast<uint32_t>(first)) >= problem.drop_below;
    const auto scale = static_cast<Real>(problem.keep_scale);
    return __builtin_convertvector((slice<0, kWidth>(kept, kept)), Vec<Real>) * -scale;
  }
};

}  // namespace rnnt::cpu::RNNT_ISA
