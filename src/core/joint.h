// A transducer whose rows are never stored: each is weight * activation(encoder + predictor) + bias.
#pragma once

#include "core/dropout.h"
#include "core/transducer.h"

namespace rnnt {

// In the order of Joint::inputs and Joint::input_gradients.
enum JointInput { kEncoder, kPredictor, kWeight, kBias, kJointInputs };

constexpr double kLeakySlope = 0.01;
constexpr double kRootOfHalf = 0.7071067811865476;
constexpr double kNormalDensityAt0 = 0.3989422804014327;

struct Joint : Transducer {
  int width;  // D
  int activation;
  uint32_t drop_below;  // a hidden unit is dropped if its random number is below this
  double keep_scale;
  bool every_row;  // forward uses no bounds
  bool allow_tf32;

  const void* inputs[kJointInputs];
  void* input_gradients[kJointInputs];  // any may be null
  int32_t* kept_cells;                  // these two may be null too
  int32_t* full_rows;

  RNNT_INLINE int64_t encoder_row(int b, int t) const { return (int64_t{b} * batch.max_frames + t) * width; }
  RNNT_INLINE int64_t predictor_row(int b, int u) const {
    return (int64_t{b} * (batch.max_labels + 1) + u) * width;
  }

  // No hidden unit is larger than this, if no |encoder + predictor| is larger than `input`. NaN stays NaN.
  RNNT_INLINE double largest_hidden(double input) const {
    constexpr double kRounding = 1 + 0x1p-7;
    const bool is_one = (activation == RNNT_ACTIVATION_TANH && input > 1) ||
                        (activation == RNNT_ACTIVATION_SIGMOID && input >= 0);
    return (is_one ? 1 : input) * keep_scale * kRounding;
  }

  // Whether backward visits the cell. It must not be padding, and its utterance's outcome must be OK.
  template <class Real>
  RNNT_INLINE bool is_kept(int64_t cell) const {
    return is_above_floor(occupancy<Real>(cell), static_cast<Real>(floor));
  }

  RNNT_INLINE void report_counts(int b, int64_t kept, int64_t full) const {
    if (kept_cells != nullptr) kept_cells[b] = static_cast<int32_t>(min<int64_t>(kept, INT32_MAX));
    if (full_rows != nullptr) full_rows[b] = static_cast<int32_t>(min<int64_t>(full, INT32_MAX));
  }
};

}  // namespace rnnt
