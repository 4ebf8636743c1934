// The fused joiner's first stage: a tile of cells to arc scores, with an online softmax fused into the
// product.
#include "core/joint_bound.h"
#include "cpu/kernels/arc_scores.h"
#include "cpu/kernels/entry_points.h"
#include "cpu/kernels/joint_hidden.h"
#include "cpu/kernels/widened.h"

namespace rnnt::cpu::RNNT_ISA {
namespace {

// What the lattice needs of a tile's rows, gathered as their logits go by a strip at a time.
template <class Real>
class TileScores {
 public:
  static constexpr int kColumns = kStrip<Real>;
  using Logits = Real[kJointTile][kColumns];

  TileScores(const Joint& problem, const JointLayer& layer, const CellAt* cells, int count)
      : problem_(problem), layer_(layer), cells_(cells), count_(count) {
    const Batch& batch = problem.batch;
    for (int r = 0; r < count; ++r) {
      const CellAt& cell = cells[r];
      const int32_t* columns = layer.is_bound() ? layer.label_columns : batch.labels_of(cell.b);
      labels_[r] = cell.u < batch.utterances[cell.b].labels ? columns[cell.u] : -1;
      arcs_[r].label = kMasked;
      peaks_[r] = splat(kLowest);
      sums_[r] = rests_[r] = V{};
    }
  }

  // Takes the columns from `first`, and may change them.
  RNNT_INLINE void add_strip(Logits& logits, int first) {
    for (int r = 0; first == 0 && layer_.is_bound() && r < count_; ++r) {
      logits[r][0] += logits[r][1];
      logits[r][1] = kMasked;
    }
    take_duration_logits(logits, first);
    const int count = layer_.columns - first;
    if (count >= kColumns) return add_to_softmax(logits, first, kColumns / kLanes<Real>);
    add_to_softmax(logits, first, static_cast<int>(ceil_div(count, kLanes<Real>)));
  }

  void write() {
    Normaliser<Real> normalisers[kJointTile];
    Real rests[kJointTile];
    for (int r = 0; r < count_; ++r) {
      const V peak = max_of_lanes(peaks_[r]);
      // A confident row sums to just over 1, where each float32 addition would drop digits of the rest.
      const V sums = sums_[r] * exp(peaks_[r] - peak);
      normalisers[r] = {peak[0], static_cast<Real>(exact_sum_of_lanes(sums))};
      rests[r] = sum_of_lanes(peaks_[r] == peak ? rests_[r] : sums)[0];
    }
    normalise_arcs(normalisers, arcs_, count_);
    for (int first = 0; problem_.duration_count > 0 && first < count_; first += kLanes<Real>) {
      score_durations(problem_, duration_logits_[first], RNNT_MAX_DURATIONS, normalisers + first,
                      min(kLanes<Real>, count_ - first),
                      [&](int r) { return problem_.duration_scores_of<Real>(cells_[first + r].cell); });
    }
    for (int r = 0; r < count_; ++r) {
      normalisers[r].sum =
          layer_.is_bound() ? kBoundOnly : JointSum<Real>::of(normalisers[r].sum, rests[r]).saved;
      static_cast<Normaliser<Real>*>(problem_.normalisers)[cells_[r].cell] = normalisers[r];
      static_cast<Arcs<Real>*>(problem_.arcs)[cells_[r].cell] = arcs_[r];
      if (problem_.has_offsets()) add_offsets<Real>(problem_, cells_[r]);
    }
  }

 private:
  using V = Vec<Real>;
  static constexpr Real kMasked = -kInfinity;
  // The lowest finite peak, rather than -inf, keeps exp(-inf - peak) from being NaN.
  static constexpr Real kLowest = sizeof(Real) == 4 ? -__FLT_MAX__ : -__DBL_MAX__;

  // Copies the logits of the durations' classes, and takes TDT's out of the tokens' softmax.
  RNNT_INLINE void take_duration_logits(Logits& logits, int first) {
    const int count = problem_.duration_count;
    const bool are_apart = problem_.kind.has_duration_softmax();
    const int first_duration = (are_apart ? layer_.columns : layer_.blank) - count;
    for (int v = max(first, first_duration); v < min(first + kColumns, first_duration + count); ++v) {
      for (int r = 0; r < count_; ++r) {
        duration_logits_[r][v - first_duration] = logits[r][v - first];
        if (are_apart) logits[r][v - first] = kMasked;
      }
    }
  }

  RNNT_INLINE void add_to_softmax(const Logits& logits, int first, int vectors) {
    for (int r = 0; r < count_; ++r) {
      V peak = peaks_[r];
      for (int j = 0; j < vectors; ++j) peak = max(load(logits[r] + j * kLanes<Real>), peak);
      V sum{};
      V rest{};
      for (int j = 0; j < vectors; ++j) {
        const V logit = load(logits[r] + j * kLanes<Real>);
        const V term = exp(logit - peak);
        sum += term;
        rest += logit == peak ? V{} : term;
      }
      const V shrink = exp(peaks_[r] - peak);
      rests_[r] = fma(peaks_[r] == peak ? rests_[r] : sums_[r], shrink, rest);
      sums_[r] = fma(sums_[r], shrink, sum);
      peaks_[r] = peak;
      if (is_within(layer_.blank, first, kColumns)) arcs_[r].blank = logits[r][layer_.blank - first];
      if (is_within(labels_[r], first, kColumns)) arcs_[r].label = logits[r][labels_[r] - first];
    }
  }

  const Joint& problem_;
  const JointLayer layer_;
  const CellAt* cells_;
  const int count_;
  int labels_[kJointTile];  // the column of each cell's label, or -1
  Arcs<Real> arcs_[kJointTile];
  Real duration_logits_[kJointTile][RNNT_MAX_DURATIONS];
  V peaks_[kJointTile];
  V sums_[kJointTile];
  V rests_[kJointTile];  // the sums without each lane's peak
};

template <class Storage>
void score_tile(const Joint& problem, const JointLayer& layer, const JointScratch& scratch,
                const CellAt* cells, int count) {
  using Real = RealOf<Storage>;
  const Hidden<Storage> hidden(problem);
  auto* units = static_cast<typename Hidden<Storage>::Unit*>(scratch.tile);
  JointMask* masks = layer.is_finite && hidden.is_sparse(layer.columns) ? scratch.masks : nullptr;
  for (int64_t r = 0; r < count; ++r) {
    auto* row = units + r * hidden.unit_pitch;
    hidden.compute_units(cells[r], row);
    if (masks != nullptr) find_masks(row, whole_panels(problem.width), masks + r * hidden.words);
  }

  TileScores<Real> scores(problem, layer, cells, count);
  alignas(kLineBytes) typename TileScores<Real>::Logits logits;
  for (int first = 0; first < layer.columns; first += kStrip<Real>) {
    hidden.logits(units, masks, count, layer.panels, first, min(kStrip<Real>, layer.columns - first),
                  logits[0], kStrip<Real>);
    scores.add_strip(logits, first);
  }
  scores.write();
}

}  // namespace

void joint_scores(const Joint& problem, const JointLayer& layer, const JointScratch& scratch,
                  const CellAt* cells, int count) {
  with_storage(problem.dtype,
               [&](auto storage) { score_tile<decltype(storage)>(problem, layer, scratch, cells, count); });
}

}  // namespace rnnt::cpu::RNNT_ISA
