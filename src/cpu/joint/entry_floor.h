// The occupancy floor applies to the entries of a kept cell's gradient too, most of which are tiny in a
// trained model. rnnt_joint_backward states the bound.
#pragma once

#include "cpu/joint/joint.h"

namespace rnnt::cpu {

// Of one utterance. Needs the kernels' floating-point mode.
class EntryFloor {
 public:
  EntryFloor(const Joint& problem, int b)
      : problem_(problem),
        most_(problem.dtype == RNNT_FLOAT64 ? 0
                                            : static_cast<float>(128 * min(problem.floor, kDefaultFloor))) {
    if (most_ == 0) return;
    for_each_kept_cell(problem, b, [&](const CellAt& cell) {
      largest_off_peak_ = max(largest_off_peak_, problem.occupancy<float>(cell.cell) * off_peak(cell.cell));
    });
  }

  // The most that may be dropped from the L1 norm of a cell's gradient, before FastEmit and the scale. By
  // default that is 2^-23, the rounding of a row that every path visits. But the whole gradient of a
  // confident row, or of a nearly converged model's utterance, may be no larger, so the limit shrinks with
  // both.
  float droppable(int64_t cell) const {
    return most_ == 0 ? 0 : most_ * min(1.0F, 16 * min(off_peak(cell), largest_off_peak_));
  }

  // Whether the whole row may be dropped. Each softmax has a gradient of at most twice the occupancy.
  bool is_negligible(int64_t cell) const {
    const float softmaxes = problem_.kind.has_duration_softmax() ? 2 : 1;
    return most_ > 0 && 2 * softmaxes * problem_.occupancy<float>(cell) < droppable(cell);
  }

 private:
  // The probability of all tokens but the likeliest.
  float off_peak(int64_t cell) const {
    const JointSum<float> sum{static_cast<const Normaliser<float>*>(problem_.normalisers)[cell].sum};
    return sum.is_confident() ? sum.rest() / sum.sum() : 1 - 1 / sum.sum();
  }

  const Joint& problem_;
  const float most_;
  float largest_off_peak_ = 0;  // times the cell's occupancy
};

}  // namespace rnnt::cpu
