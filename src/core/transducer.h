// A transducer problem, and the arithmetic of one cell that both engines share.
#pragma once

#include "core/carver.h"
#include "core/loss.h"

namespace rnnt {

// The two arcs that leave a cell. The lattice replaces their log-scores by their posteriors.
template <class Real>
struct alignas(8) Arcs {
  Real blank;
  Real label;
};

struct Transducer : Loss {
  int lattice;
  double label_weight;  // 1 + FastEmit's lambda
  double delay_penalty;
  const int32_t* label_windows;

  void* arcs;  // saved: one pair for each cell

  RNNT_INLINE bool total_is_probability() const { return from_logits && delay_penalty == 0; }
};

inline void carve_saved(Transducer& problem, Carver& saved) {
  Batch& batch = problem.batch;
  const int64_t pair_bytes = int64_t{2} * real_bytes(problem.dtype);
  batch.utterances = saved.take<Utterance>(batch.size);
  problem.arcs = saved.take(batch.cells, pair_bytes);
  problem.normalisers = saved.take(batch.cells, pair_bytes);
  batch.labels = saved.take<int32_t>(batch.size * Batch::even(batch.max_labels));
  batch.band_starts = saved.take<int32_t>(batch.pruned ? batch.size * Batch::even(batch.max_frames) : 0);
}

// A cell's gradient, before any clamp: softmax * total, less `blank` and `label` at their classes.
template <class Real>
struct CellGradient {
  Real blank;
  Real label;
  Real total;

  RNNT_INLINE CellGradient(Arcs<Real> posterior, Real label_weight, Real scale)
      : blank(posterior.blank * scale), label(posterior.label * label_weight * scale), total(blank + label) {}
};

template <class Real>
RNNT_INLINE bool is_above_floor(Real occupancy, Real floor) {
  return occupancy > 0 && occupancy >= floor;
}

}  // namespace rnnt
