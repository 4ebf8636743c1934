// The bounded joiner: the exact loss from a few full rows. These are the rules that both engines follow.
//
// A cell's arcs need only their own logits and the row's normaliser, and only the normaliser needs all V
// classes. So forward first computes a few classes of every row:
//
//   | mean | the rest of the mean | the utterance's labels | big blanks | blank | TDT's durations |
//
// The mean class stands for the n other tokens: it has their mean weights, and their mean bias plus ln n.
// exp is convex, so it weighs no more than they do together (Jensen's inequality). The few classes'
// normaliser is therefore at most the true one, and each arc score is an upper bound.
//
// A sweep of the lattice then says how likely each cell could be, and the likely ones get their full rows.
// That repeats until the cells that still have only a bound, which are called doubtful, hold a share e of
// the total that is below kCostTolerance. All other paths have their true weight, so the true total is
// within a factor of 1 - e of the one found, whatever the weights. Only the speed depends on them.
#pragma once

#include "core/joint.h"

namespace rnnt {

// Half of float32's spacing near 1.
constexpr double kCostTolerance = 0x1p-24;

// The mean's weights are split over two columns, whose logits are added: one bfloat16 would be too coarse.
constexpr int kMeanColumns = 2;

// Any classes may be left out of the mean, and one with a lower bias than this would only drag it down.
constexpr double kMaskingBias = -64;

// The last round takes every row that is left.
constexpr int kMostRounds = 12;

// In place of a normaliser's sum, which is never negative, it marks a doubtful cell.
constexpr float kDoubtful = -1;

// The columns of an utterance's bound.
RNNT_INLINE int bound_columns(const Joint& problem, int distinct_labels) {
  return kMeanColumns + distinct_labels + 1 + problem.duration_count;
}

// More columns than this would cost more than they save.
RNNT_INLINE int most_bound_columns(const Joint& problem) { return problem.batch.classes / 4; }

// Whether any utterance may be bounded. It depends on nothing that padding could change.
RNNT_INLINE bool may_bound(const Joint& problem) {
  return !problem.every_row && problem.floor > 0 && problem.dtype != RNNT_FLOAT64 &&
         greater(bound_columns(problem, 0), 16) <= most_bound_columns(problem);
}

// Whether no logit can be NaN or +inf, given bounds on the hidden units and on the layer, which are NaN
// if any of their terms is. Otherwise only the full rows can tell what the outcome is.
RNNT_INLINE bool logits_are_safe(double largest_hidden, double weight_magnitudes, double positive_biases) {
  return largest_hidden * weight_magnitudes + positive_biases < 1e37;
}

// The occupancies of one utterance's doubtful cells, after a sweep.
struct Doubt {
  double total = 0;
  double largest = 0;

  RNNT_INLINE void add(double occupancy) {
    total += occupancy;
    largest = greater(largest, occupancy);
  }

  // Backward reads the normaliser of every cell above the floor, so none of those may be doubtful.
  RNNT_INLINE bool is_settled(const Joint& problem) const {
    return total < kCostTolerance && largest < floor_of(problem);
  }

  // Cells above this get their full rows next. A true score is lower than its bound, which shifts weight to
  // the doubtful neighbours; the margin takes those along, and so saves rounds.
  RNNT_INLINE double threshold(const Joint& problem) const {
    constexpr double kMargin = 0x1p-4;
    return kMargin * lesser(floor_of(problem), largest);
  }

 private:
  // A raised floor changes the gradient, but not the rows that are computed, nor so the cost.
  RNNT_INLINE static double floor_of(const Joint& problem) { return lesser(problem.floor, kDefaultFloor); }
};

}  // namespace rnnt
