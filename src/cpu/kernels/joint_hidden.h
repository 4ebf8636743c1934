// The joiner's hidden layer and its product with the weights, which both passes compute alike.
#pragma once

#include "cpu/kernels/activations.h"
#include "cpu/kernels/masked_matrix.h"

namespace rnnt::cpu::RNNT_ISA {

template <class Storage>
class Hidden {
 public:
  using Real = RealOf<Storage>;
  using Units = UnitsOf<Storage>;
  using Unit = typename Units::Unit;
  static constexpr int kWidth = kLanes<Real>;

  RNNT_INLINE explicit Hidden(const Joint& problem)
      : pitch(joint_pitch(problem.width)),
        unit_pitch(pitch / Units::kDepth),
        panel_stride(int64_t{whole_panels(problem.width)} / Units::kDepth * kPanel<Real>),
        words(mask_words(problem.width)),
        problem_(problem) {}

  const int64_t pitch;         // between rows of D numbers
  const int64_t unit_pitch;    // between rows of units along D
  const int64_t panel_stride;  // between the panels of the weights
  const int words;             // of a row's masks

  // Whether to leave the zeros out of products with so many columns. A pair of units is too seldom 0.
  RNNT_INLINE bool is_sparse(int columns) const {
    return Units::kDepth == 1 && problem_.activation == RNNT_ACTIVATION_RELU && columns >= kJointColumns;
  }

  // A cell's hidden layer, in units along D, padded to a whole panel.
  RNNT_INLINE void compute_units(const CellAt& cell, Unit* to) const {
    with_row(cell, [to, width = whole_panels(problem_.width)](auto at) {
      // Independent vectors side by side hide the latency of exp.
      constexpr int kTogether = 4 / Units::kDepth;
      for (int d = 0; d < width; d += 4 * kWidth) {
        Vec<Unit> units[kTogether];
#pragma GCC unroll 4
        for (int i = 0; i < kTogether; ++i)
          units[i] =
              Units::along([&](int part) { return at(d + (i * Units::kDepth + part) * kWidth).value; });
#pragma GCC unroll 4
        for (int i = 0; i < kTogether; ++i) store_as(to + d / Units::kDepth + i * kWidth, units[i]);
      }
    });
  }

  // The hidden layer as plain numbers, with the activation's derivatives, padded to a whole panel.
  RNNT_INLINE void compute_with_derivatives(const CellAt& cell, Real* values, Real* derivatives) const {
    with_row(cell, [=, width = whole_panels(problem_.width)](auto at) {
      for (int d = 0; d < width; d += kWidth) {
        const HiddenUnits unit = at(d);
        store(values + d, unit.value);
        store(derivatives + d, unit.derivative);
      }
    });
  }

  // Packs `count` consecutive numbers, a multiple of two vectors, into units.
  RNNT_INLINE static void pack_along(const Real* from, int count, Unit* to) {
    for (int i = 0; i < count; i += Units::kDepth * kWidth) {
      store_as(to + i / Units::kDepth,
               Units::along([&](int part) { return load(from + i + part * kWidth); }));
    }
  }

  // The logits of `rows` rows of units, for `count` columns from `first`, in whole vectors. `masks` may be
  // null.
  RNNT_INLINE void logits(const Unit* hidden, const JointMask* masks, int rows, const JointPanels& panels,
                          int first, int count, Real* to, int64_t to_pitch) const {
    const auto product_from = [&](int column) {
      return Product<Units>{
          hidden,
          unit_pitch,
          static_cast<const Unit*>(panels.weights) + (first + column) / kPanel<Real> * panel_stride,
          static_cast<const Real*>(panels.bias) + first + column,
          0,
          to + column,
          to_pitch};
    };
    const int masked = masks != nullptr ? count - count % kJointColumns : 0;
    if (masked > 0) MaskedProduct<Units>{product_from(0), panel_stride, masks, words}.run(rows, masked, true);
    for (int column = masked; column < count; column += kPanel<Real>) {
      product_from(column).run(rows, static_cast<int>(ceil_div(problem_.width, Units::kDepth)),
                               vectors_for<Real>(count - column));
    }
  }

 private:
  using HiddenUnits = Activated<Vec<Real>>;

  // Calls use(at), where at(d) is the vector of the cell's units from d. Past D they are finite, and are
  // multiplied by weights of 0. After ReLU they are 0, so no mask has them.
  template <class Use>
  RNNT_INLINE void with_row(const CellAt& cell, Use use) const {
    const Storage* encoder =
        static_cast<const Storage*>(problem_.inputs[kEncoder]) + problem_.encoder_row(cell.b, cell.t);
    const Storage* predictor =
        static_cast<const Storage*>(problem_.inputs[kPredictor]) + problem_.predictor_row(cell.b, cell.u);
    const int width = problem_.width;
    const bool drops = problem_.batch.seed != nullptr;
    const uint32_t drop_below = problem_.drop_below;
    const auto keep_scale = static_cast<Real>(problem_.keep_scale);
    const CellNoise noise(problem_.batch.seed, cell.b, cell.t, cell.u);
    // The usual joiners get loops without branches.
    const auto use_plain = [&](auto activation) __attribute__((always_inline)) {
      use([=](int d) __attribute__((always_inline)) {
        return activate(decltype(activation)::value, load(encoder + d) + load(predictor + d));
      });
    };
    const int activation = problem_.activation;
    if (!drops && width % kJointColumns == 0) {
      if (activation == RNNT_ACTIVATION_TANH)
        return use_plain(std::integral_constant<int, RNNT_ACTIVATION_TANH>{});
      if (activation == RNNT_ACTIVATION_RELU)
        return use_plain(std::integral_constant<int, RNNT_ACTIVATION_RELU>{});
    }
    use([=](int d) __attribute__((always_inline)) {
      if (d >= width) return HiddenUnits{};
      HiddenUnits unit =
          activate(activation, load_some(encoder + d, width - d) + load_some(predictor + d, width - d));
      if (!drops) return unit;
      const auto kept = noise.draw(iota<uint32_t>() + static_cast<uint32_t>(d)) >= drop_below;
      // A true comparison is -1.
      const Vec<Real> factor =
          __builtin_convertvector((slice<0, kWidth>(kept, kept)), Vec<Real>) * -keep_scale;
      return HiddenUnits{unit.value * factor, unit.derivative * factor};
    });
  }

  const Joint& problem_;
};

}  // namespace rnnt::cpu::RNNT_ISA
