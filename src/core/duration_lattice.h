// The lattice of TDT and multi-blank transducers, whose arcs can advance several frames.
#pragma once

#include "core/transducer.h"

namespace rnnt {

// The arcs of a cell are numbered: the blanks of each duration, the labels of each, then a plain
// blank and a plain label. TDT has the first two kinds; multi-blank has the first and the plain ones.
struct DurationArc {
  int frames;
  int labels;  // 0 or 1
  int extra;   // whose score it adds, or -1
  bool exists;
  bool adds_token;  // the cell's blank or label score
};

template <class Real>
struct DurationLattice {
  const Transducer& problem;
  int64_t first_cell;
  int frames;
  int labels;
  int pitch;

  RNNT_INLINE DurationLattice(const Transducer& problem, int b)
      : problem(problem),
        first_cell(problem.batch.utterances[b].first_cell),
        frames(problem.batch.utterances[b].frames),
        labels(problem.batch.utterances[b].labels),
        pitch(problem.batch.pitch(problem.batch.utterances[b])) {}

  RNNT_INLINE int arc_count() const { return 2 * problem.duration_count + 2; }

  RNNT_INLINE DurationArc arc(int index) const {
    const int count = problem.duration_count;
    const bool is_tdt = problem.lattice == RNNT_LATTICE_TDT;
    if (index < count) return {problem.durations[index], 0, index, problem.durations[index] > 0, is_tdt};
    if (index < 2 * count) return {problem.durations[index - count], 1, index - count, is_tdt, true};
    return {2 * count + 1 - index, index - 2 * count, -1, !is_tdt, true};
  }

  // Only a blank from the top row ends a path, and it must land exactly on the end.
  RNNT_INLINE bool ends_path(const DurationArc& arc, int t) const {
    return arc.labels == 0 && t + arc.frames == frames;
  }

  RNNT_INLINE int64_t cell(int t, int u) const { return first_cell + int64_t{t} * pitch + u; }
  RNNT_INLINE Arcs<Real>& arcs(int64_t cell) const { return static_cast<Arcs<Real>*>(problem.arcs)[cell]; }
  RNNT_INLINE Real* extras(int64_t cell) const { return problem.extras_of<Real>(cell); }
};

}  // namespace rnnt
