// A transducer problem, and the arithmetic of one cell that both engines share.
#pragma once

#include "core/carver.h"
#include "core/lattice_kind.h"
#include "core/loss.h"

namespace rnnt {

// The two arcs that leave a cell. The lattice replaces their log-scores by their posteriors.
template <class Real>
struct alignas(8) Arcs {
  Real blank;
  Real label;
};

// Stored as a normaliser's sum, which is otherwise never negative, this marks a cell without a full row.
constexpr float kBoundOnly = -1;

struct Transducer : Loss {
  LatticeKind kind;
  double label_weight;  // 1 + FastEmit's lambda
  double delay_penalty;
  const int32_t* label_windows;
  const void* arc_offsets;  // see arc_offsets.h

  int duration_count;
  int durations[RNNT_MAX_DURATIONS];  // in the order of their classes
  double sigma;

  void* arcs;  // saved: one pair for each cell
  // Saved: for each cell, the log-score of each duration's class. The lattice replaces TDT's by their
  // gradient, and big blanks' by minus their posterior.
  void* duration_scores;

  RNNT_INLINE int first_duration_class() const {
    return batch.big_blanks > 0 ? batch.blank - batch.big_blanks : batch.tokens;
  }

  // The most frames that an arc can advance in an utterance of so many, but at least 1.
  RNNT_INLINE int longest_jump(int frames) const {
    int longest = 1;
    for (int i = 0; i < duration_count; ++i)
      longest = durations[i] <= frames ? max(longest, durations[i]) : longest;
    return longest;
  }

  template <class Real>
  RNNT_INLINE Real* duration_scores_of(int64_t cell) const {
    return static_cast<Real*>(duration_scores) + cell * Batch::even(duration_count);
  }

  // These two read posteriors, so they are valid only after forward-backward.
  template <class Real>
  RNNT_INLINE Real big_blanks_posterior(int64_t cell) const {
    Real sum = 0;
    for (int i = 0; i < batch.big_blanks; ++i) sum -= duration_scores_of<Real>(cell)[i];
    return sum;
  }

  template <class Real>
  RNNT_INLINE Real occupancy(int64_t cell) const {
    const Arcs<Real> posterior = static_cast<const Arcs<Real>*>(arcs)[cell];
    return posterior.blank + posterior.label + big_blanks_posterior<Real>(cell);
  }

  RNNT_INLINE bool has_offsets() const { return arc_offsets != nullptr || label_windows != nullptr; }

  RNNT_INLINE bool total_is_probability() const {
    return from_logits && delay_penalty == 0 && arc_offsets == nullptr;
  }
};

inline void carve_saved(Transducer& problem, Carver& saved) {
  Batch& batch = problem.batch;
  const int64_t pair_bytes = int64_t{2} * real_bytes(problem.dtype);
  batch.utterances = saved.take<Utterance>(batch.size);
  problem.arcs = saved.take(batch.cells, pair_bytes);
  problem.normalisers = saved.take(batch.cells, pair_bytes);
  problem.duration_scores =
      saved.take(batch.cells, Batch::even(problem.duration_count) * real_bytes(problem.dtype));
  batch.labels = saved.take<int32_t>(batch.size * Batch::even(batch.max_labels));
  batch.band_starts = saved.take<int32_t>(batch.pruned ? batch.size * Batch::even(batch.max_frames) : 0);
}

// The bytes that carve_saved takes, as a formula of the operator table (see rnnt_op_info). Each argument is a
// Python expression: the batch's cells, the durations, and the band starts of an utterance.
#define RNNT_TRANSDUCER_SAVED_FORMULA(cells, durations, starts) \
  "S = B*(24 + 8*((U + 1)//2) + 8*((" starts " + 1)//2)) + 2*r*" cells "*((" durations " + 5)//2)"

// A cell's gradient, before any clamp: softmax * total, less `blank` and `label` at their classes, and
// each big blank's posterior at its own.
template <class Real>
struct CellGradient {
  Real blank;
  Real label;
  Real total;

  RNNT_INLINE CellGradient(Arcs<Real> posterior, Real label_weight, Real scale)
      : blank(posterior.blank * scale), label(posterior.label * label_weight * scale), total(blank + label) {}

  // Also counts big blanks.
  RNNT_INLINE CellGradient(const Transducer& problem, int64_t cell, Real scale)
      : CellGradient(static_cast<const Arcs<Real>*>(problem.arcs)[cell],
                     static_cast<Real>(problem.label_weight), scale) {
    total += problem.big_blanks_posterior<Real>(cell) * scale;
  }
};

template <class Real>
RNNT_INLINE bool is_above_floor(Real occupancy, Real floor) {
  return occupancy > 0 && occupancy >= floor;
}

}  // namespace rnnt
