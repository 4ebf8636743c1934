// The lattice of TDT and multi-blank transducers, whose arcs can advance several frames.
//
// As in the regular lattice, a blank stays on its row of labels and a label climbs to the next. These are
// the arcs that leave cell (t, u), with the scores that each adds up:
//
//   TDT, durations {0, 1, 2}                      multi-blank, one big blank of 2 frames
//
//   u + 1   y+d0    y+d1    y+d2                  u + 1     y
//   u      (t, u)   b+d1    b+d2                  u       (t, u)    b      d0
//             t     t + 1   t + 2                            t    t + 1   t + 2
//
// b and y are the cell's token scores, for the blank and the label. d0, d1, ... are its duration scores:
// those of the classes that stand for the durations. A path ends with a blank from the top row that lands
// exactly on frame T.
#pragma once

#include "core/transducer.h"

namespace rnnt {

struct DurationArc {
  static constexpr int kNoDuration = -1;

  bool exists;
  int frames;          // that the arc advances
  int labels;          // that the arc emits: 0 or 1
  bool adds_token;     // whether its score includes the cell's b or y
  int duration_index;  // of the duration score that it includes, or kNoDuration
};

// One utterance's lattice.
template <class Real>
struct DurationLattice {
  const Transducer& problem;
  int64_t first_cell;
  int frames;
  int labels;
  int pitch;  // cells a frame

  RNNT_INLINE DurationLattice(const Transducer& problem, int b)
      : problem(problem),
        first_cell(problem.batch.utterances[b].first_cell),
        frames(problem.batch.utterances[b].frames),
        labels(problem.batch.utterances[b].labels),
        pitch(problem.batch.pitch(problem.batch.utterances[b])) {}

  // TDT and multi-blank number a cell's arcs alike, and mark those that they lack as not existing: a blank
  // for each duration, a label for each duration, the plain blank, the plain label.
  RNNT_INLINE int arc_count() const { return 2 * problem.duration_count + 2; }

  RNNT_INLINE DurationArc arc(int index) const {
    const int count = problem.duration_count;
    if (index < count) return timed_blank(index);
    if (index < 2 * count) return timed_label(index - count);
    return plain_arc(/*emitted=*/index - 2 * count);
  }

  RNNT_INLINE bool ends_path(const DurationArc& arc, int t) const {
    return arc.labels == 0 && t + arc.frames == frames;
  }

  RNNT_INLINE int64_t cell(int t, int u) const { return first_cell + int64_t{t} * pitch + u; }
  RNNT_INLINE Arcs<Real>& arcs(int64_t cell) const { return static_cast<Arcs<Real>*>(problem.arcs)[cell]; }
  RNNT_INLINE Real* duration_scores(int64_t cell) const { return problem.duration_scores_of<Real>(cell); }

 private:
  // TDT's durations go with a token. A big blank is a token itself.
  RNNT_INLINE bool durations_go_with_tokens() const { return problem.kind.has_duration_softmax(); }

  // A blank of duration 0 would be a loop.
  RNNT_INLINE DurationArc timed_blank(int duration_index) const {
    const int duration = problem.durations[duration_index];
    return {/*exists=*/duration > 0, duration, /*labels=*/0, /*adds_token=*/durations_go_with_tokens(),
            duration_index};
  }

  RNNT_INLINE DurationArc timed_label(int duration_index) const {
    return {/*exists=*/durations_go_with_tokens(), problem.durations[duration_index], /*labels=*/1,
            /*adds_token=*/true, duration_index};
  }

  // An arc of the regular lattice: a blank advances one frame, and a label none.
  RNNT_INLINE DurationArc plain_arc(int emitted) const {
    return {/*exists=*/!durations_go_with_tokens(), /*frames=*/1 - emitted, emitted, /*adds_token=*/true,
            DurationArc::kNoDuration};
  }
};

}  // namespace rnnt
