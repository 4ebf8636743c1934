// The fused joiner's last stage, for one tile of kept cells and one slab of classes: recomputes the logits,
// then finds their gradient and the slab's share of the gradient of the hidden layer.
#include "cpu/kernels/duration_gradients.h"
#include "cpu/kernels/entry_points.h"
#include "cpu/kernels/joint_hidden.h"

namespace rnnt::cpu::RNNT_ISA {
namespace {

// Replaces the logits of a cell's classes [first, first + count) by their gradient.
template <class Real>
RNNT_INLINE void differentiate_row(const Joint& problem, const JointCell& cell, int first, int count,
                                   Real* row) {
  const Batch& batch = problem.batch;
  const Real scale = problem.scale<Real>(cell.b);
  const Real early_scale = problem.clamp > 0 ? 1 : scale;
  const auto normaliser = static_cast<const Normaliser<Real>*>(problem.normalisers)[cell.cell];
  const JointSum<Real> sum{normaliser.sum};
  const CellGradient<Real> gradient(problem, cell.cell, early_scale);
  const Real weight = gradient.total / sum.sum();
  const int label = cell.u < batch.utterances[cell.b].labels ? batch.labels_of(cell.b)[cell.u] : -1;
  const Real* duration_scores = problem.duration_scores_of<Real>(cell.cell);
  const auto for_each_arc = [&](auto visit) {
    visit(batch.blank, gradient.blank);
    visit(label, gradient.label);
    for (int k = 0; k < batch.big_blanks; ++k)
      visit(batch.blank - batch.big_blanks + k, -early_scale * duration_scores[k]);
  };

  // Only an arc's class has a posterior subtracted, so only such a peak can lose digits to cancellation.
  int peak_class = -1;
  Real peak_gradient = -weight * sum.rest();
  for_each_arc([&](int v, Real taken) {
    if (sum.is_confident() && is_within(v, first, count) && is_peak(row[v - first], normaliser.peak)) {
      peak_class = v;
    } else {
      peak_gradient += taken;
    }
  });
  weighted_exp(row, count, normaliser.peak, weight, row, 0);
  for_each_arc([&](int v, Real taken) {
    if (is_within(v, first, count)) row[v - first] = v == peak_class ? peak_gradient : row[v - first] - taken;
  });
  if (problem.clamp > 0) clamp_and_scale(row, count, static_cast<Real>(problem.clamp), scale);
  write_duration_gradients(batch, duration_scores, scale, row, first, count);
}

template <class Storage>
class TileBackward {
 public:
  TileBackward(const Joint& problem, const JointSlab& slab, const JointScratch& scratch,
               const JointTile& tile)
      : problem_(problem),
        slab_(slab),
        scratch_(scratch),
        tile_(tile),
        hidden_(problem),
        logits_(static_cast<Real*>(scratch.tile)) {}

  void run() const {
    if (slab_.first == 0) compute_hidden();
    for (int first = 0; first < slab_.count; first += kColumns) {
      hidden_.logits(hidden_along(), tile_.count, slab_.panels, first, slab_.count, logits_ + first,
                     slab_.pitch);
    }
    differentiate_logits();
    if (problem_.input_gradients[kEncoder] != nullptr || problem_.input_gradients[kPredictor] != nullptr)
      differentiate_hidden();
  }

 private:
  using Real = RealOf<Storage>;
  using Units = UnitsOf<Storage>;
  using Unit = typename Units::Unit;
  static constexpr int kDepth = Units::kDepth;
  static constexpr int kColumns = kPanel<Real>;
  static constexpr int kWidth = kLanes<Real>;
  static constexpr int64_t kSteps = kJointTile / kDepth;  // across the tile's cells

  Unit* hidden_along() const { return static_cast<Unit*>(tile_.hidden); }

  void compute_hidden() const {
    const int width = whole_panels(problem_.width);
    const int64_t pitch = hidden_.pitch;
    auto* rows = static_cast<Real*>(scratch_.two_rows);
    for (int first = 0; first < tile_.count; first += kDepth) {
      for (int r = first; r < first + kDepth; ++r) {
        Real* row = rows + (r - first) * pitch;
        if (r < tile_.count) {
          hidden_.compute_with_derivatives(tile_.cells[r], row,
                                           static_cast<Real*>(tile_.input_gradients) + r * pitch);
        } else {
          fill(row, width, Real{0});
        }
        hidden_.pack_along(row, width, hidden_along() + r * hidden_.unit_pitch);
      }
      Unit* step = static_cast<Unit*>(tile_.hidden_panels) + int64_t{first / kDepth} * kColumns;
      for (int d = 0; d < width; d += kWidth) {
        store_as(step + (d - d % kColumns) * kSteps + d % kColumns,
                 Units::across([&](int i) { return load(rows + i * pitch + d); }));
      }
    }
  }

  // Leaves the gradients in logits_ as units along the classes, and in the tile as units across the cells.
  void differentiate_logits() const {
    constexpr int kRowsTogether = kWidth * kDepth;
    const int computed = static_cast<int>(ceil_div(slab_.count, kWidth)) * kWidth;
    const int columns = static_cast<int>(ceil_div(slab_.count, kColumns)) * kColumns;
    auto* bias_gradients = static_cast<Real*>(tile_.bias_gradients);
    fill(bias_gradients, computed, Real{0});
    for (int first = 0; first < tile_.count; first += kRowsTogether) {
      for (int r = first; r < first + kRowsTogether; ++r) {
        Real* row = logits_ + r * slab_.pitch;
        const int used = r < tile_.count ? computed : 0;
        if (used > 0) differentiate_row(problem_, tile_.cells[r], slab_.first, used, row);
        fill(row + used, columns - used, Real{0});
        for (int v = 0; v < used; v += kWidth)
          store(bias_gradients + v, load(bias_gradients + v) + load(row + v));
      }
      if (problem_.input_gradients[kWeight] != nullptr) keep_by_class(first, computed);
      for (int r = first; kDepth > 1 && r < first + kRowsTogether; ++r)
        hidden_.pack_along(logits_ + r * slab_.pitch, columns,
                           reinterpret_cast<Unit*>(logits_ + r * slab_.pitch));
    }
  }

  // Transposes a vector's worth of rows, so that the weights' sums read each class's gradients in order.
  RNNT_INLINE void keep_by_class(int first_row, int columns) const {
    const Real* from = logits_ + first_row * slab_.pitch;
    Unit* to = static_cast<Unit*>(tile_.logit_gradients) + first_row / kDepth;
    for (int v = 0; v < columns; v += kWidth) {
      Vec<Unit> square[kWidth];
#pragma GCC unroll 16
      for (int i = 0; i < kWidth; ++i)
        square[i] = Units::across([&](int row) { return load(from + (i * kDepth + row) * slab_.pitch + v); });
      transpose(square);
#pragma GCC unroll 16
      for (int i = 0; i < kWidth; ++i) store_as(to + (v + i) * kSteps, square[i]);
    }
  }

  // Adds d logits * weight to the slabs before. After the last slab, backpropagates the sum through the
  // activation.
  void differentiate_hidden() const {
    const bool is_first = slab_.first == 0;
    const bool is_last = slab_.first + slab_.count == problem_.batch.classes;
    const int64_t pitch = hidden_.pitch;
    const int64_t panel_steps = whole_panels(slab_.count) / kDepth;
    alignas(kLineBytes) Real totals[kJointTile][kColumns];
    const Real zeros[kColumns] = {};
    for (int first = 0; first < problem_.width; first += kColumns) {
      Real* so_far = static_cast<Real*>(tile_.hidden_gradients) + (is_first && is_last ? 0 : first);
      const Unit* panel = static_cast<const Unit*>(slab_.width_panels) + first * panel_steps;
      Product<Units>{reinterpret_cast<const Unit*>(logits_),
                     slab_.pitch,
                     panel,
                     is_first ? zeros : so_far,
                     is_first ? 0 : pitch,
                     is_last ? totals[0] : so_far,
                     is_last ? kColumns : pitch}
          .run(tile_.count, static_cast<int>(ceil_div(slab_.count, kDepth)));
      for (int r = 0; is_last && r < tile_.count; ++r) {
        Real* row = static_cast<Real*>(tile_.input_gradients) + r * pitch + first;
        for (int j = 0; j < kColumns; j += kLanes<Real>) store(row + j, load(row + j) * load(totals[r] + j));
      }
    }
  }

  const Joint& problem_;
  const JointSlab& slab_;
  const JointScratch& scratch_;
  const JointTile& tile_;
  const Hidden<Storage> hidden_;
  Real* const logits_;
};

}  // namespace

void joint_differentiate(const Joint& problem, const JointSlab& slab, const JointScratch& scratch,
                         const JointTile& tile) {
  with_storage(problem.dtype,
               [&](auto storage) { TileBackward<decltype(storage)>(problem, slab, scratch, tile).run(); });
}

}  // namespace rnnt::cpu::RNNT_ISA
