// The fused joiner's last stage, for one tile of kept cells and one slab of classes: recomputes the logits,
// then finds their gradient and the slab's share of the gradient of the hidden layer.
#include "cpu/kernels/duration_gradients.h"
#include "cpu/kernels/entry_points.h"
#include "cpu/kernels/joint_hidden.h"

namespace rnnt::cpu::RNNT_ISA {
namespace {

// Replaces `count` logits, whole vectors, by weight * exp(logit - peak). The smallest exponentials count as
// 0, but never more than `droppable` of them in all.
template <class Real>
RNNT_INLINE void sparse_exp(Real* row, int count, Real peak, Real weight, Real droppable) {
  using V = Vec<Real>;
  // An equal share for each class is always safe. But most lie far below theirs, which leaves more for
  // others.
  constexpr Real kMultiples[] = {1, 8, 64};
  const Real share = droppable / static_cast<Real>(count);
  V below[2] = {};
  for (int v = 0; v < count; v += kLanes<Real>) {
    const V term = exp(load(row + v) - peak);
    store(row + v, term);
    for (int i = 0; i < 2; ++i) below[i] += term < share * kMultiples[i + 1] ? term : V{};
  }
  const Real smallest = share * kMultiples[sum_of_lanes(below[1])[0] < droppable   ? 2
                                           : sum_of_lanes(below[0])[0] < droppable ? 1
                                                                                   : 0];
  for (int v = 0; v < count; v += kLanes<Real>)
    store(row + v, (load(row + v) < smallest ? V{} : load(row + v)) * weight);
}

// Replaces the logits of a cell's classes [first, first + count) by their gradient.
template <class Real>
RNNT_INLINE void differentiate_row(const Joint& problem, const CellAt& cell, Real droppable, int first,
                                   int count, Real* row) {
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
  const Real share_of_row =
      static_cast<Real>(max(0, min(count, batch.tokens - first))) / static_cast<Real>(batch.tokens);
  // TDT's durations may lie any distance above the tokens' peak.
  for (int v = max(first, batch.tokens); v < min(first + count, batch.classes); ++v)
    row[v - first] = -kInfinity;
  sparse_exp(row, count, normaliser.peak, weight,
             droppable * share_of_row * sum.sum() / problem.occupancy<Real>(cell.cell));
  for_each_arc([&](int v, Real taken) {
    if (is_within(v, first, count)) row[v - first] = v == peak_class ? peak_gradient : row[v - first] - taken;
  });
  if (problem.clamp > 0) clamp_and_scale(row, count, static_cast<Real>(problem.clamp), scale);
  write_duration_gradients(batch, duration_scores, scale, row, first, count);
}

template <class Storage>
class TileBackward {
 public:
  TileBackward(const Joint& problem, const JointSlab& slab, const JointScratch& scratch, JointTile& tile)
      : problem_(problem),
        slab_(slab),
        scratch_(scratch),
        tile_(tile),
        hidden_(problem),
        logits_(static_cast<Real*>(scratch.tile)),
        columns_(whole_panels(slab.count)),
        words_(mask_words(columns_ / kDepth)),
        is_hidden_sparse_(hidden_.is_sparse(problem.batch.classes)) {}

  void run() {
    if (slab_.first == 0) compute_hidden();
    hidden_.logits(hidden_along(), is_hidden_sparse_ ? tile_.hidden_masks : nullptr, tile_.count,
                   slab_.panels, 0, slab_.count, logits_, slab_.pitch);
    differentiate_logits();
    if (problem_.input_gradients[kWeight] != nullptr) keep_for_weights();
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
  static constexpr int kRowsTogether = kWidth * kDepth;   // in a transposition

  Unit* hidden_along() const { return static_cast<Unit*>(tile_.hidden); }

  // Whether `rows` rows of gradients have so few entries that a masked product is the fastest.
  bool are_few(int entries, int rows) const {
    return entries * kDepth * 4 < rows * slab_.count && slab_.count >= kJointColumns;
  }

  // Copies kDepth rows, the tile's from `first_row`, into panels of units across cells.
  RNNT_INLINE static void keep_in_panels(const Real* rows, int64_t pitch, int columns, int first_row,
                                         void* panels) {
    Unit* step = static_cast<Unit*>(panels) + int64_t{first_row / kDepth} * kColumns;
    for (int j = 0; j < columns; j += kWidth) {
      store_as(step + (j - j % kColumns) * kSteps + j % kColumns,
               Units::across([&](int i) { return load(rows + i * pitch + j); }));
    }
  }

  // Gives each column of the tile's rows a row of units across cells, and masks unless those are null.
  void keep_transposed(const Real* rows, int64_t pitch, int columns, void* transposed,
                       JointMask* masks) const {
    const int steps = static_cast<int>(ceil_div(tile_.count, kRowsTogether)) * kWidth;
    for (int j = 0; j < columns; j += kWidth) {
      Unit* to = static_cast<Unit*>(transposed) + j * kSteps;
      for (int step = 0; step < steps; step += kWidth) {
        Vec<Unit> square[kWidth];
#pragma GCC unroll 16
        for (int i = 0; i < kWidth; ++i) {
          const int first = (step + i) * kDepth;
          square[i] = Units::across([&](int r) {
            return first + r < tile_.count ? load(rows + (first + r) * pitch + j) : Vec<Real>{};
          });
        }
        transpose(square);
#pragma GCC unroll 16
        for (int i = 0; i < kWidth; ++i) store_as(to + i * kSteps + step, square[i]);
      }
      for (int i = 0; masks != nullptr && i < kWidth; ++i)
        find_masks(to + i * kSteps, steps, masks + int64_t{j + i} * mask_words(steps));
    }
  }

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
        if (is_hidden_sparse_) find_masks(row, width, tile_.hidden_masks + int64_t{r} * hidden_.words);
      }
      keep_in_panels(rows, pitch, width, first, tile_.hidden_panels);
    }
    if (is_hidden_sparse_ && problem_.input_gradients[kWeight] != nullptr)
      keep_transposed(static_cast<const Real*>(tile_.hidden), pitch, width, tile_.hidden_by_unit,
                      tile_.unit_masks);
  }

  void differentiate_logits() {
    const int computed = static_cast<int>(ceil_div(slab_.count, kWidth)) * kWidth;
    auto* bias_gradients = static_cast<Real*>(tile_.bias_gradients);
    fill(bias_gradients, computed, Real{0});
    int entries = 0;
    for (int r = 0; r < tile_.count; ++r) {
      Real* row = logits_ + r * slab_.pitch;
      differentiate_row<Real>(problem_, tile_.cells[r], tile_.droppable[r], slab_.first, computed, row);
      fill(row + computed, columns_ - computed, Real{0});
      for (int v = 0; v < computed; v += kWidth)
        store(bias_gradients + v, load(bias_gradients + v) + load(row + v));
      entries += entries_[r] = find_masks(row, columns_, masks_ + r * mask_words(columns_));
    }
    is_gradient_sparse_ = are_few(entries, tile_.count);
  }

  void keep_for_weights() const {
    tile_.sparse_factor = is_gradient_sparse_ ? SparseFactor::kGradients
                          : is_hidden_sparse_ ? SparseFactor::kHidden
                                              : SparseFactor::kNeither;
    if (tile_.sparse_factor != SparseFactor::kHidden) {
      return keep_transposed(logits_, slab_.pitch, slab_.count, tile_.logit_gradients,
                             is_gradient_sparse_ ? tile_.class_masks : nullptr);
    }
    for (int r = 0; r < tile_.count; ++r)
      keep_in_panels(logits_ + r * slab_.pitch, 0, columns_, r, tile_.logit_gradients);
  }

  // Adds d logits * weight to the slabs before. After the last slab, backpropagates the sum through the
  // activation.
  void differentiate_hidden() {
    for (int r = 0; kDepth > 1 && r < tile_.count; ++r) {
      auto* units = reinterpret_cast<Unit*>(logits_ + r * slab_.pitch);
      hidden_.pack_along(logits_ + r * slab_.pitch, columns_, units);
      find_masks(units, columns_ / kDepth, masks_ + r * words_);
    }
    // ReLU's derivative is 0 where its value is, so a dense row needs only the other units' dots. Those round
    // otherwise than a product, so each row chooses for itself, whatever shares its tile.
    bool takes_dots[kJointTile];
    for (int r = 0; r < tile_.count; ++r) {
      takes_dots[r] = is_hidden_sparse_ && slab_.count >= kJointColumns && !are_few(entries_[r], 1);
      for (int word = 0; takes_dots[r] && word < words_; ++word) masks_[r * words_ + word] = 0;
    }

    const bool is_first = slab_.first == 0;
    const bool is_last = slab_.first + slab_.count == problem_.batch.classes;
    const int64_t pitch = hidden_.pitch;
    const int64_t panel_stride = int64_t{columns_} / kDepth * kColumns;
    alignas(kLineBytes) Real totals[kJointTile][kStrip<Real>];
    const Real zeros[kStrip<Real>] = {};
    for (int first = 0; first < problem_.width; first += kStrip<Real>) {
      const int count = min(kStrip<Real>, problem_.width - first);
      Real* so_far = static_cast<Real*>(tile_.hidden_gradients) + (is_first && is_last ? 0 : first);
      Real* sums = is_last ? totals[0] : so_far;
      const int64_t sums_pitch = is_last ? kStrip<Real> : pitch;
      const auto product_from = [&](int d) {
        return Product<Units>{
            reinterpret_cast<const Unit*>(logits_),
            slab_.pitch,
            static_cast<const Unit*>(slab_.width_panels) + (first + d) / kColumns * panel_stride,
            is_first ? zeros : so_far + d,
            is_first ? 0 : pitch,
            sums + d,
            sums_pitch};
      };
      if (is_gradient_sparse_ || is_hidden_sparse_) {
        MaskedProduct<Units>{product_from(0), panel_stride, masks_, words_}.run(tile_.count,
                                                                                whole_panels(count), false);
      } else {
        for (int d = 0; d < count; d += kColumns)
          product_from(d).run(tile_.count, static_cast<int>(ceil_div(slab_.count, kDepth)));
      }
      for (int d = 0; is_hidden_sparse_ && d < count; d += kMaskBits)
        add_dots(takes_dots, first + d, sums + d, sums_pitch);
      for (int r = 0; is_last && r < tile_.count; ++r) {
        Real* row = static_cast<Real*>(tile_.input_gradients) + r * pitch + first;
        for (int d = 0; d < count; d += kWidth) store(row + d, load(row + d) * load(totals[r] + d));
      }
    }
  }

  // For one mask's worth of hidden units.
  void add_dots(const bool* takes_dots, int first_unit, Real* sums, int64_t sums_pitch) const {
    JointMask masks[kJointTile];
    for (int r = 0; r < tile_.count; ++r)
      masks[r] = takes_dots[r] ? tile_.hidden_masks[r * hidden_.words + first_unit / kMaskBits] : 0;
    add_masked_dots(logits_, slab_.pitch,
                    static_cast<const Real*>(slab_.panels.weights) + int64_t{first_unit} * kColumns,
                    hidden_.panel_stride, masks, tile_.count, columns_, sums, sums_pitch);
  }

  const Joint& problem_;
  const JointSlab& slab_;
  const JointScratch& scratch_;
  JointTile& tile_;
  const Hidden<Storage> hidden_;
  Real* const logits_;  // and then their gradients
  const int columns_;   // of the slab, padded
  const int words_;     // of a row's masks
  const bool is_hidden_sparse_;

  bool is_gradient_sparse_ = false;
  int entries_[kJointTile];  // how many gradients of each row are not 0
  JointMask masks_[kJointTile * mask_words(kJointSlab)];
};

}  // namespace

void joint_differentiate(const Joint& problem, const JointSlab& slab, const JointScratch& scratch,
                         JointTile& tile) {
  with_storage(problem.dtype,
               [&](auto storage) { TileBackward<decltype(storage)>(problem, slab, scratch, tile).run(); });
}

}  // namespace rnnt::cpu::RNNT_ISA
