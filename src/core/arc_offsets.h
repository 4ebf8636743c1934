// The lattice as callers see it: offsets that are added to its arcs' scores, and its arcs' posteriors.
//
// Both arrays have a pair, the blank's and the label's, for each cell of the whole lattice, even where only
// bands have arcs. A big blank is a blank, and TDT's arcs share their token's entry.
#pragma once

#include "core/transducer.h"

namespace rnnt {

// A cell that is not padding.
struct CellAt {
  int64_t cell;
  int b;
  int t;
  int u;
};

RNNT_INLINE int64_t arc_pairs(const Batch& batch) {
  return batch.pruned ? int64_t{batch.size} * batch.max_frames * (batch.max_labels + 1) : batch.cells;
}

RNNT_INLINE int64_t arc_pair_of(const Batch& batch, const CellAt& at) {
  return batch.pruned ? (int64_t{at.b} * batch.max_frames + at.t) * (batch.max_labels + 1) + at.u : at.cell;
}

// A window is an offset of -inf outside it. Adding that, rather than assigning it, lets a NaN through to the
// outcome.
template <class Real>
RNNT_INLINE Arcs<Real> offsets_of(const Transducer& problem, const CellAt& at) {
  constexpr Real kClosed = -kInfinity;
  Arcs<Real> offsets{0, 0};
  if (problem.arc_offsets != nullptr) {
    const Real* given = static_cast<const Real*>(problem.arc_offsets) + 2 * arc_pair_of(problem.batch, at);
    offsets = {given[0], given[1]};
  }
  if (at.u == problem.batch.utterances[at.b].labels) {
    offsets.label = kClosed;
  } else if (problem.label_windows != nullptr) {
    const int32_t* window = problem.label_windows + (int64_t{at.b} * problem.batch.max_labels + at.u) * 2;
    if (at.t < window[0] || at.t > window[1]) offsets.label += kClosed;
  }
  return offsets;
}

// A cell without an open arc needs no row.
template <class Real>
RNNT_INLINE bool are_closed(Arcs<Real> offsets) {
  return offsets.blank == static_cast<Real>(-kInfinity) && offsets.label == static_cast<Real>(-kInfinity);
}

template <class Real>
RNNT_INLINE bool is_closed(const Transducer& problem, const CellAt& at) {
  return problem.arc_offsets != nullptr && are_closed(offsets_of<Real>(problem, at));
}

template <class Real>
RNNT_INLINE void close_cell(const Transducer& problem, int64_t cell) {
  constexpr Real kClosed = -kInfinity;
  static_cast<Arcs<Real>*>(problem.arcs)[cell] = {kClosed, kClosed};
  static_cast<Normaliser<Real>*>(problem.normalisers)[cell] = {0, kBoundOnly};
  for (int i = 0; i < problem.duration_count; ++i) problem.duration_scores_of<Real>(cell)[i] = kClosed;
}

// Call it once after each scoring of a cell, and for a closed cell even without one.
template <class Real>
RNNT_INLINE void add_offsets(const Transducer& problem, const CellAt& at) {
  const Arcs<Real> offsets = offsets_of<Real>(problem, at);
  if (are_closed(offsets)) return close_cell<Real>(problem, at.cell);
  Arcs<Real>& arcs = static_cast<Arcs<Real>*>(problem.arcs)[at.cell];
  arcs = {arcs.blank + offsets.blank, arcs.label + offsets.label};
  for (int i = 0; i < problem.batch.big_blanks; ++i)
    problem.duration_scores_of<Real>(at.cell)[i] += offsets.blank;
}

// Forward's posteriors, or backward's gradient of the offsets, which is minus those times the scale.
struct ArcOutput {
  void* pairs;
  bool is_gradient;

  template <class Real>
  RNNT_INLINE void write(const Transducer& problem, int64_t pair, Arcs<Real> values) const {
    Real* to = static_cast<Real*>(pairs) + 2 * pair;
    const bool adds = is_gradient && problem.accumulate;
    to[0] = (adds ? to[0] : 0) + values.blank;
    to[1] = (adds ? to[1] : 0) + values.label;
  }

  // Of a cell whose utterance's outcome is OK.
  template <class Real>
  RNNT_INLINE Arcs<Real> values(const Transducer& problem, int64_t cell, int b) const {
    const Arcs<Real> own = static_cast<const Arcs<Real>*>(problem.arcs)[cell];
    const Real factor = is_gradient ? -problem.scale<Real>(b) : 1;
    const Real blank = own.blank + problem.big_blanks_posterior<Real>(cell);
    return {blank == 0 ? 0 : factor * blank, own.label == 0 ? 0 : factor * own.label};
  }
};

}  // namespace rnnt
