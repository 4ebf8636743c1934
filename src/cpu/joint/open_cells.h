// The cells that some path still crosses, once label_windows and arc_offsets have closed arcs. The others
// need no row.
#pragma once

#include "cpu/joint/joint.h"

namespace rnnt::cpu {

class OpenCells {
 public:
  OpenCells(const Joint& problem, Carver& scratch)
      : problem_(problem), marks_(scratch.take<uint8_t>(problem.batch.cells)) {}

  bool closes_any() const { return problem_.has_offsets() && !problem_.every_row; }

  // For each utterance. If its logits are not safe every cell stays open, since any may hold a NaN.
  void find(int b, bool are_logits_safe) const;

  bool is_open(const CellAt& at) const { return !closes_any() || (marks_[at.cell] & kNeedsRow) != 0; }

  // Gives a cell that is not open no arcs, and marks it as without a full row.
  void close(const CellAt& at) const;

 private:
  enum Mark : uint8_t { kIsReached = 1, kReachesEnd = 2, kNeedsRow = 4 };

  template <class Real>
  void follow_open_arcs(int b) const;

  const Joint& problem_;
  uint8_t* const marks_;  // of each cell
};

}  // namespace rnnt::cpu
