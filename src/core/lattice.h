// The geometry of one utterance's transducer lattice: its cells, and what options do to their arcs.
#pragma once

#include "core/transducer.h"

namespace rnnt {

template <class Real>
struct Lattice {
  Arcs<Real>* arcs;
  const int32_t* starts;   // null unless pruned
  const int32_t* windows;  // null without label_windows
  int frames;
  int labels;
  int pitch;
  bool diagonal;
  bool constrained;
  double delay_penalty;

  RNNT_INLINE Lattice(const Transducer& problem, int b) {
    const Batch& batch = problem.batch;
    const Utterance& utterance = batch.utterances[b];
    arcs = static_cast<Arcs<Real>*>(problem.arcs) + utterance.first_cell;
    starts = batch.starts_of(b);
    windows = problem.label_windows ? problem.label_windows + int64_t{b} * batch.max_labels * 2 : nullptr;
    frames = utterance.frames;
    labels = utterance.labels;
    pitch = batch.pitch(utterance);
    constrained = problem.kind.label_pays_blank;
    diagonal = problem.kind.label_keeps_frame;
    delay_penalty = problem.delay_penalty;
  }

  RNNT_INLINE int band_begin(int t) const { return starts ? starts[t] : 0; }
  RNNT_INLINE int band_end(int t) const { return min(band_begin(t) + pitch, labels + 1); }
  RNNT_INLINE int64_t cell(int t, int u) const { return int64_t{t} * pitch + u - band_begin(t); }

  RNNT_INLINE bool is_outside_window(int t, int u) const {
    return windows && (t < windows[2 * u] || t > windows[2 * u + 1]);
  }

  // What label_windows and the constrained lattice add to the label arc of a cell. Adding -inf, rather than
  // assigning it, lets a NaN score through to the outcome.
  RNNT_INLINE Real label_adjustment(int t, int u) const {
    constexpr Real kClosed = -kInfinity;
    if (u == labels) return 0;
    if (is_outside_window(t, u)) return kClosed;
    if (!constrained) return 0;
    return u + 1 < band_end(t) ? arcs[cell(t, u + 1)].blank : kClosed;
  }

  // The delay penalty of a label arc.
  RNNT_INLINE double delay_bonus(int t) const { return delay_penalty * (0.5 * (frames - 1) - t); }
};

}  // namespace rnnt
