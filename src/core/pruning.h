// Pruned RNN-T: chooses a band of cells for each frame from a lattice's posteriors, as k2 does.
#pragma once

#include "core/transducer.h"

namespace rnnt {

struct Pruning {
  Batch batch;  // of the full lattice
  int dtype;
  int width;
  int steepest;  // how far a band may rise in a frame, and still connect to the one before
  const void* posteriors;
  const int32_t* input_lengths;
  const int32_t* label_lengths;
  int32_t* band_starts;

  // A GPU kernel cannot fail the call, so bad lengths are clamped here. The loss that follows reports them.
  RNNT_INLINE int frames(int b) const { return clamped(input_lengths[b], 0, batch.max_frames); }
  RNNT_INLINE int labels(int b) const { return clamped(label_lengths[b], 0, batch.max_labels); }

  // Picks the band with the most paths wholly inside: the posteriors of the blanks that leave its cells, less
  // that of the label that enters it from below.
  template <class Real>
  RNNT_INLINE void choose_start(int64_t frame) const {
    const int b = static_cast<int>(frame / batch.max_frames);
    const int count = labels(b);
    int best = max(0, count - width + 1);
    if (frame % batch.max_frames < frames(b) - 1) {
      const Real* arcs = static_cast<const Real*>(posteriors) + frame * batch.width * 2;
      const auto blank = [&](int u) -> double { return u <= count ? arcs[2 * u] : 0; };
      double blanks = 0;
      for (int u = 0; u < min(width, count + 1); ++u) blanks += blank(u);
      double best_score = blanks;
      best = 0;
      for (int start = 1; start <= batch.width - width; ++start) {
        blanks += blank(start + width - 1) - blank(start - 1);
        const double score = blanks - (start <= count ? arcs[2 * start - 1] : 0);
        best = score > best_score ? start : best;
        best_score = max(best_score, score);
      }
    }
    band_starts[frame] = best;
  }

  // Makes the starts begin at 0, never fall, and never rise too steeply. A path then exists if any
  // band of this width holds one.
  RNNT_INLINE void connect_starts(int b) const {
    int32_t* starts = band_starts + int64_t{b} * batch.max_frames;
    int lowest = INT32_MAX;
    int64_t least_slack = INT64_MAX;
    for (int t = batch.max_frames - 1; t >= 0; --t) {
      const int64_t highest = int64_t{steepest} * t;
      lowest = min(lowest, starts[t]);
      least_slack = min(least_slack, highest - lowest);
      starts[t] = static_cast<int32_t>(highest - max<int64_t>(0, least_slack));
    }
  }
};

inline void carve_saved(Pruning& /*problem*/, Carver& /*saved*/) {}

}  // namespace rnnt
