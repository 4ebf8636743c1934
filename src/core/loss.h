// What every loss has, on either engine: rows of scores in, costs and rows of gradients out.
#pragma once

#include "core/batch.h"
#include "core/storage.h"

namespace rnnt {

// In elements. Packed rows are addressed by cell number instead.
struct Strides {
  int64_t utterance;
  int64_t frame;
  int64_t row;
};

// softmax(x) = exp(x - peak) / sum. Two numbers, because one rounded log-sum would lose the digits
// that large logits share. A row of -inf has peak 0 and sum 0; NaN or +inf makes the sum NaN.
template <class Real>
struct alignas(8) Normaliser {
  Real peak;
  Real sum;
};

// A row is confident when its peak class, the argmax, holds most of the softmax. That class's gradient is
// then a small difference of two large numbers, p - posterior, which would lose its digits. But the gradient
// of a softmax sums to 0 over the row, so the peak class takes minus the sum of the others, which are
// accurate.
constexpr double kConfidentSum = 1.5;

template <class Real>
RNNT_INLINE bool is_confident(Normaliser<Real> normaliser) {
  return normaliser.sum < static_cast<Real>(kConfidentSum);
}

// In a confident row, whether this is the peak class. The joiner computes logits again for backward, perhaps
// with other last bits, and all other classes lie at least ln 2 lower.
template <class Real>
RNNT_INLINE bool is_peak(Real logit, Real peak) {
  return logit - peak > static_cast<Real>(-0.3);
}

// Where and how a call runs.
struct Placement {
  void* stream;
  int num_threads;
  int max_kernels;
};

// The default occupancy floor, in every type but float64.
constexpr double kDefaultFloor = 0x1p-30;

constexpr double default_floor(int dtype) { return dtype == RNNT_FLOAT64 ? 0 : kDefaultFloor; }

// Past a log-total of this size a double no longer tells paths apart. Only a mask such as -1e30 gets there,
// so it counts as -inf.
constexpr double kLargestTotal = 1e12;

RNNT_INLINE int32_t outcome_of(double log_total, double largest) {
  if (log_total <= -largest) return RNNT_OUTCOME_NO_PATH;
  return log_total < largest ? RNNT_OUTCOME_OK : RNNT_OUTCOME_NOT_FINITE;
}

struct Loss {
  Batch batch;
  int dtype;
  bool from_logits;
  bool zero_infinity;
  bool accumulate;
  bool negated;           // negates the gradients: minus an arc score's gradient is its posterior
  bool wants_posteriors;  // false when only costs are asked for
  double clamp;           // 0: none
  double floor;

  const void* logits;
  Strides logit_strides;
  void* gradients;
  Strides gradient_strides;
  const void* scales;
  void* costs;
  int32_t* outcomes;

  void* normalisers;  // saved: one for each cell

  RNNT_INLINE int64_t offset(const Strides& strides, int b, int t, int row, int64_t cell) const {
    return batch.packed ? cell * batch.classes
                        : b * strides.utterance + t * strides.frame + row * strides.row;
  }

  template <class Real>
  RNNT_INLINE Real scale(int b) const {
    return scales ? static_cast<const Real*>(scales)[b] : negated ? Real{-1} : Real{1};
  }

  // How far past 0 the caller's rounding of log-probabilities can take an utterance's log-total. A half
  // type's error is relative, so it comes only from the few steps whose log-probability is far from 0.
  RNNT_INLINE double rounding_of_total(int b) const {
    const Utterance& utterance = batch.utterances[b];
    const double of_each_step = dtype == RNNT_FLOAT64 ? 0x1p-51 : 0x1p-22;
    const double of_storage = dtype == RNNT_BFLOAT16 ? 0x1p-7 : dtype == RNNT_FLOAT16 ? 0x1p-10 : 0;
    return of_each_step * (1.0 * utterance.frames + utterance.labels) + of_storage;
  }

  // Writes utterance b's cost and outcome. `log_total` is the log of the sum over its paths, or NaN if the
  // scores were not finite.
  template <class Real>
  RNNT_INLINE void conclude(int b, double log_total, bool is_probability) const {
    Utterance& utterance = batch.utterances[b];
    if (utterance.outcome != RNNT_OUTCOME_BAD_INPUT) utterance.outcome = outcome_of(log_total, kLargestTotal);
    const int32_t outcome = utterance.outcome;
    double cost = kNaN;
    // Rounding can carry the total of a near-certain transcript past 1. So can scores that are not
    // normalised, which keep their negative cost.
    const bool is_rounding = log_total > 0 && (is_probability || log_total <= rounding_of_total(b));
    if (outcome == RNNT_OUTCOME_OK) cost = is_rounding ? 0 : 0 - log_total;
    if (outcome == RNNT_OUTCOME_NO_PATH) cost = zero_infinity ? 0 : kInfinity;
    if (costs) static_cast<Real*>(costs)[b] = static_cast<Real>(cost);
    if (outcomes) outcomes[b] = outcome;
  }
};

}  // namespace rnnt
