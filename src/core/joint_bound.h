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
// Forward-backward then gives each cell's occupancy, and the likely cells get their full rows. That repeats
// until the other cells, the bound-only ones, hold a share e of the total that is below kCostTolerance. All
// other paths have their true weight, so the true total is within a factor of 1 - e of the one found,
// whatever the weights. Only the speed depends on them.
#pragma once

#include "core/joint.h"

namespace rnnt {

// Half of float32's spacing near 1.
constexpr double kCostTolerance = 0x1p-24;

// The mean's weights are split over two columns, whose logits are added: one bfloat16 would be too coarse.
constexpr int kMeanColumns = 2;

// A class with a lower bias than this is left out of the mean. The bound holds with any subset, and a masked
// class would only loosen it.
constexpr double kMaskingBias = -64;

// How many logits a bound-only row of an utterance has.
RNNT_INLINE int bound_columns(const Joint& problem, int distinct_labels) {
  return kMeanColumns + distinct_labels + 1 + problem.duration_count;
}

// More columns than this would cost more than they save.
RNNT_INLINE int most_bound_columns(const Joint& problem) { return problem.batch.classes / 4; }

// Whether any utterance may be bounded. It depends on nothing that padding could change.
RNNT_INLINE bool may_bound(const Joint& problem) {
  return !problem.every_row && problem.floor > 0 && problem.dtype != RNNT_FLOAT64 &&
         max(bound_columns(problem, 0), 16) <= most_bound_columns(problem);
}

// What the bounds need to know about some classes of the output layer, besides the sum of their weights.
struct WeightStatistics {
  // Of the tokens that are not masked, which make up the mean.
  double bias_sum = 0;
  double tokens = 0;
  // Of all the classes. They are NaN if any term is.
  double weight_magnitudes = 0;
  double positive_biases = 0;

  RNNT_INLINE void add(const WeightStatistics& other) {
    bias_sum += other.bias_sum;
    tokens += other.tokens;
    weight_magnitudes += other.weight_magnitudes;
    positive_biases += other.positive_biases;
  }

  // Whether no logit can be NaN or +inf. Otherwise only the full rows can tell what the outcome is.
  RNNT_INLINE bool logits_are_safe(double largest_hidden) const {
    return sum_of_logits(largest_hidden) < 1e37;
  }

  // `weight_error` is the sum of what rounding changed in the mean's weights. The most that any rounding
  // could add to the mean's logit is taken off its bias.
  RNNT_INLINE float mean_bias(int classes, double log_tokens, double largest_hidden,
                              double weight_error) const {
    if (tokens == 0) return static_cast<float>(-kInfinity);
    const double bias = bias_sum / tokens + log_tokens;
    // The few classes were added to the sums and taken out again. A huge weight or bias among them rounds
    // away digits of the other classes.
    const double lost_in_sums = 0x1p-52 * classes * sum_of_logits(largest_hidden) / tokens;
    return static_cast<float>(bias - 0x1p-23 * max(bias, -bias) - lost_in_sums -
                              largest_hidden * weight_error);
  }

 private:
  // An upper bound on the sum of a row's positive logits.
  RNNT_INLINE double sum_of_logits(double largest_hidden) const {
    return largest_hidden * weight_magnitudes + positive_biases;
  }
};

RNNT_INLINE void copy_arc_scores(const Joint& from, const Joint& to, int64_t cell) {
  static_cast<Arcs<float>*>(to.arcs)[cell] = static_cast<const Arcs<float>*>(from.arcs)[cell];
  for (int i = 0; i < from.duration_count; ++i)
    to.duration_scores_of<float>(cell)[i] = from.duration_scores_of<float>(cell)[i];
}

// Whether a cell's scores are still those of a bound.
template <class Real = float>
RNNT_INLINE bool is_bound_only(const Joint& problem, int64_t cell) {
  return static_cast<const Normaliser<Real>*>(problem.normalisers)[cell].sum == kBoundOnly;
}

// Zeroes a bound-only cell's posteriors after the last sweep. The cell has no true normaliser, so backward
// must not visit it, whatever the floor.
RNNT_INLINE void drop_if_bound_only(const Joint& problem, int64_t cell) {
  if (!is_bound_only(problem, cell)) return;
  static_cast<Arcs<float>*>(problem.arcs)[cell] = {0, 0};
  for (int i = 0; i < problem.batch.big_blanks; ++i) problem.duration_scores_of<float>(cell)[i] = 0;
}

// The occupancies of one utterance's bound-only cells, after a sweep.
struct BoundOnlyMass {
  // Thresholds that no cell passes, and that all do.
  static constexpr double kNoCell = kInfinity;
  static constexpr double kEveryCell = -1;

  double total = 0;
  double largest = 0;

  RNNT_INLINE void add(double occupancy) {
    total += occupancy;
    largest = max(largest, occupancy);
  }

  // Decides, with is_wanted, which bound-only cells get their full rows next. `outcome` is the sweep's.
  RNNT_INLINE double threshold(const Joint& problem, int outcome, bool is_last_round) const {
    // If even the upper bounds leave no path, there is none.
    if (outcome == RNNT_OUTCOME_NO_PATH) return kNoCell;
    if (outcome != RNNT_OUTCOME_OK) return kEveryCell;
    // A floor above the default changes the gradient, but must not change which rows are computed, and with
    // them the cost.
    const double floor = min(problem.floor, kDefaultFloor);
    // Backward reads the normaliser of every cell above the floor, so none of those may be bound-only.
    if (total < kCostTolerance && largest < floor) return kNoCell;
    // A true score is lower than its bound, which shifts weight to the bound-only neighbours. The margin
    // computes their rows now, which saves rounds.
    constexpr double kMargin = 0x1p-4;
    return is_last_round ? kEveryCell : kMargin * min(floor, largest);
  }
};

// Whether a bound-only cell gets its full row next. Unless the outcome is OK there are no occupancies, and
// the threshold is kNoCell or kEveryCell.
RNNT_INLINE bool is_wanted(double occupancy, double threshold) {
  return threshold == BoundOnlyMass::kEveryCell || occupancy > threshold;
}

// Calls `use` with a value of the element type, unless that is float64, which is never bounded.
template <class Use>
void with_narrow_storage(int dtype, Use use) {
  with_storage(dtype, [&](auto storage) {
    if constexpr (sizeof storage < sizeof(double)) use(storage);
  });
}

}  // namespace rnnt
