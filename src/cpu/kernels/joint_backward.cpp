// The fused joiner's last stage, for one tile of kept cells and one slab of classes: their logits again,
// the gradient of those, and its share of the gradient of the hidden layer.
#include "cpu/kernels/duration_slopes.h"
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
  const CellGradient<Real> gradient(static_cast<const Arcs<Real>*>(problem.arcs)[cell.cell],
                                    static_cast<Real>(problem.label_weight), early_scale);
  const int label = cell.u < batch.utterances[cell.b].labels ? batch.labels_of(cell.b)[cell.u] : -1;
  const Real* extras = problem.extras_of<Real>(cell.cell);
  weighted_exp(row, count, normaliser.peak, gradient.total / normaliser.sum, row, 0);
  if (is_within(batch.blank, first, count)) row[batch.blank - first] -= gradient.blank;
  if (is_within(label, first, count)) row[label - first] -= gradient.label;
  separate_big_blanks(batch, extras, early_scale, row, first, count);
  if (problem.clamp > 0) clamp_and_scale(row, count, static_cast<Real>(problem.clamp), scale);
  write_duration_slopes(batch, extras, scale, row, first, count);
}

template <class Storage>
class TileBackward {
 public:
  TileBackward(const Joint& problem, const JointSlab& slab, const JointRoom& room, const JointTile& tile)
      : problem_(problem),
        slab_(slab),
        room_(room),
        tile_(tile),
        hidden_(problem),
        // Single numbers need no packing, so their slopes are made where the sums will read them.
        logits_(static_cast<Real*>(kDepth == 1 ? tile.logit_slopes : room.tile)) {}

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

  // The tile's units across cells come first. Pairs leave room after them for the units along D; of single
  // numbers the two are the same.
  Unit* hidden_along() const {
    return static_cast<Unit*>(tile_.hidden) + (kDepth == 1 ? 0 : kJointTile / kDepth * hidden_.pitch);
  }

  void compute_hidden() const {
    const int width = whole_panels(problem_.width);
    const int64_t pitch = hidden_.pitch;
    auto* slopes = static_cast<Real*>(tile_.input_slopes);
    for (int r = 0; r < tile_.count; r += kDepth) {
      Unit* across = static_cast<Unit*>(tile_.hidden) + r / kDepth * pitch;
      auto* rows = static_cast<Real*>(kDepth == 1 ? across : room_.two_rows);
      for (int i = 0; i < kDepth; ++i) {
        if (r + i < tile_.count) {
          hidden_.compute_with_slopes(tile_.cells[r + i], rows + i * pitch, slopes + (r + i) * pitch);
        } else {
          fill(rows + i * pitch, width, Real{0});
        }
        if (kDepth > 1)
          hidden_.pack_along(rows + i * pitch, width, hidden_along() + (r + i) * hidden_.unit_pitch);
      }
      if (kDepth > 1) hidden_.pack_across(rows, pitch, width, across);
    }
  }

  // Leaves the slopes in logits_ as units along the classes, and in the tile as units across the cells.
  void differentiate_logits() const {
    const int computed = static_cast<int>(ceil_div(slab_.count, kLanes<Real>)) * kLanes<Real>;
    const int columns = static_cast<int>(ceil_div(slab_.count, kColumns)) * kColumns;
    auto* bias_slopes = static_cast<Real*>(tile_.bias_slopes);
    fill(bias_slopes, computed, Real{0});
    for (int r = 0; r < tile_.count; r += kDepth) {
      Real* rows = logits_ + r * slab_.pitch;
      for (int i = 0; i < kDepth; ++i) {
        Real* row = rows + i * slab_.pitch;
        const int used = r + i < tile_.count ? computed : 0;
        if (used > 0) differentiate_row(problem_, tile_.cells[r + i], slab_.first, used, row);
        fill(row + used, columns - used, Real{0});
        for (int v = 0; v < used; v += kLanes<Real>)
          store(bias_slopes + v, load(bias_slopes + v) + load(row + v));
      }
      if (kDepth == 1) continue;
      hidden_.pack_across(rows, slab_.pitch, columns,
                          static_cast<Unit*>(tile_.logit_slopes) + r / kDepth * slab_.pitch);
      for (int i = 0; i < kDepth; ++i) {
        hidden_.pack_along(rows + i * slab_.pitch, columns, reinterpret_cast<Unit*>(rows + i * slab_.pitch));
      }
    }
  }

  // Adds d logits * weight to the slabs before. After the last slab, takes the sum through the activation.
  void differentiate_hidden() const {
    const bool is_first = slab_.first == 0;
    const bool is_last = slab_.first + slab_.count == problem_.batch.classes;
    const int64_t pitch = hidden_.pitch;
    const int64_t panel_steps = whole_panels(slab_.count) / kDepth;
    alignas(kLineBytes) Real totals[kJointTile][kColumns];
    const Real zeros[kColumns] = {};
    for (int first = 0; first < problem_.width; first += kColumns) {
      Real* so_far = static_cast<Real*>(tile_.hidden_slopes) + (is_first && is_last ? 0 : first);
      const Unit* panel = static_cast<const Unit*>(slab_.width_panels) + first * panel_steps;
      Product<Units>{reinterpret_cast<const Unit*>(logits_),
                     slab_.pitch,
                     1,
                     panel,
                     kColumns,
                     is_first ? zeros : so_far,
                     is_first ? 0 : pitch,
                     is_last ? totals[0] : so_far,
                     is_last ? kColumns : pitch}
          .run(tile_.count, static_cast<int>(ceil_div(slab_.count, kDepth)));
      for (int r = 0; is_last && r < tile_.count; ++r) {
        Real* row = static_cast<Real*>(tile_.input_slopes) + r * pitch + first;
        for (int j = 0; j < kColumns; j += kLanes<Real>) store(row + j, load(row + j) * load(totals[r] + j));
      }
    }
  }

  const Joint& problem_;
  const JointSlab& slab_;
  const JointRoom& room_;
  const JointTile& tile_;
  const Hidden<Storage> hidden_;
  Real* const logits_;
};

}  // namespace

void joint_differentiate(const Joint& problem, const JointSlab& slab, const JointRoom& room,
                         const JointTile& tile) {
  with_storage(problem.dtype,
               [&](auto storage) { TileBackward<decltype(storage)>(problem, slab, room, tile).run(); });
}

}  // namespace rnnt::cpu::RNNT_ISA
