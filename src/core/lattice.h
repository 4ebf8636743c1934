// The geometry of one utterance's transducer lattice: its cells, and what options do to their arcs.
#pragma once

#include "core/transducer.h"

namespace rnnt {

template <class Real>
struct Lattice {
  Arcs<Real>* arcs;
  const int32_t* starts;  // null unless pruned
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

  // The delay penalty of a label arc.
  RNNT_INLINE double delay_bonus(int t) const { return delay_penalty * (0.5 * (frames - 1) - t); }
};

}  // namespace rnnt
