// The geometry of one utterance's transducer lattice.
//
// Forward-backward takes a lattice in steps. A lane is a position u within a step, and maps to a vector's
// lane or a GPU's thread. A blank leads from lane u of one step to lane u of the next, and a label to lane u
// + 1. The steps of the regular lattice are its anti-diagonals; those of the other kinds are frames. Paths
// run from lane 0 of step 0 to lane U of the step after the last. No lane of a step depends on another, so
// both engines compute a step in parallel.
#pragma once

#include "core/transducer.h"

namespace rnnt {

struct Lanes {
  int first;
  int count;
};

// The most lanes that a step of any utterance in the batch can have.
RNNT_INLINE int max_lanes(const Transducer& problem) {
  const Batch& batch = problem.batch;
  const int width = min(batch.width, batch.max_labels + 1);
  return problem.kind.label_keeps_frame ? min(width, batch.max_frames) : width;
}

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

  RNNT_INLINE int steps() const { return diagonal ? frames + labels : frames; }
  RNNT_INLINE int frame(int step, int u) const { return diagonal ? step - u : step; }
  RNNT_INLINE int band_begin(int t) const { return starts ? starts[t] : 0; }
  RNNT_INLINE int band_end(int t) const { return min(band_begin(t) + pitch, labels + 1); }
  RNNT_INLINE int64_t cell(int t, int u) const { return int64_t{t} * pitch + u - band_begin(t); }

  // Each cell is a lane of exactly one step. Needs frames > 0.
  RNNT_INLINE Lanes lanes(int step) const {
    if (step == steps()) return {labels, 1};
    if (!diagonal) return {band_begin(step), band_end(step) - band_begin(step)};
    int begin = max(0, step - labels);
    int end = min(frames, step + 1);
    if (starts) {
      begin = first_where(frames, [&](int t) { return t + band_end(t) > step; });
      end = first_where(frames, [&](int t) { return t + band_begin(t) > step; });
    }
    return {step - end + 1, end - begin};
  }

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

  // The delay penalty of a label arc, with the step in place of the frame t. On a diagonal t is step - u, but
  // each path leaves each lane once, so all paths are off by the same amount: delay_remainder().
  RNNT_INLINE double delay_bonus(int step) const { return delay_penalty * (0.5 * (frames - 1) - step); }
  RNNT_INLINE double delay_remainder() const {
    return diagonal ? delay_penalty * 0.5 * labels * (labels - 1) : 0;
  }

  RNNT_INLINE double log_total_without_frames() const { return labels == 0 ? 0 : -kInfinity; }
};

}  // namespace rnnt
