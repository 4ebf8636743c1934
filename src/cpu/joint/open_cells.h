// The cells that label_windows leaves within reach of a path. The others need no row.
#pragma once

#include <algorithm>

#include "cpu/joint/joint.h"

namespace rnnt::cpu {

class OpenCells {
 public:
  OpenCells(const Joint& problem, Carver& scratch)
      : problem_(problem),
        pitch_(problem.batch.max_labels + 1),
        frames_(scratch.take<Frames>(problem.batch.size * pitch_)) {}

  bool closes_any() const { return problem_.label_windows != nullptr && !problem_.every_row; }

  // For each utterance. If its logits are not safe every cell stays open, since any may hold a NaN.
  void find(int b, bool are_logits_safe) const {
    if (!closes_any()) return;
    const int labels = problem_.batch.utterances[b].labels;
    Frames* frames = frames_ + b * pitch_;
    std::fill_n(frames, labels + 1, Frames{0, problem_.batch.utterances[b].frames});
    if (!are_logits_safe) return;
    const int32_t* windows = problem_.label_windows + int64_t{b} * problem_.batch.max_labels * 2;
    // A constrained label takes a frame too, but also reads the cell above it on the frame that it leaves.
    const int step = problem_.kind.label_keeps_frame || problem_.kind.label_pays_blank ? 0 : 1;
    for (int64_t u = 0; u < labels; ++u)
      frames[u + 1].first = max<int64_t>(frames[u].first, windows[2 * u]) + step;
    for (int64_t u = labels - 1; u >= 0; --u)
      frames[u].last = min<int64_t>(frames[u + 1].last - step, windows[2 * u + 1]);
  }

  bool is_open(const JointCell& cell) const {
    if (!closes_any()) return true;
    const Frames& frames = frames_[cell.b * pitch_ + cell.u];
    return cell.t >= frames.first && cell.t <= frames.last;
  }

  // Gives a cell that is not open no arcs, and marks it as without a full row.
  void close(int64_t cell) const {
    with_real(problem_.dtype, [&](auto real) {
      using Real = decltype(real);
      constexpr Real kClosed = -kInfinity;
      static_cast<Arcs<Real>*>(problem_.arcs)[cell] = {kClosed, kClosed};
      static_cast<Normaliser<Real>*>(problem_.normalisers)[cell] = {0, kBoundOnly};
    });
  }

 private:
  // On which a path can have emitted u labels.
  struct Frames {
    int64_t first;
    int64_t last;
  };

  const Joint& problem_;
  const int64_t pitch_;
  Frames* const frames_;
};

}  // namespace rnnt::cpu
