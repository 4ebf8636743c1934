// A transducer whose rows are never stored: each is weight * activation(encoder + predictor) + bias.
#pragma once

#include "core/dropout.h"
#include "core/transducer.h"

namespace rnnt {

// In the order of Joint::inputs and Joint::input_gradients.
enum JointInput { kEncoder, kPredictor, kWeight, kBias, kJointInputs };

struct Joint : Transducer {
  int width;  // D
  int activation;
  uint32_t drop_below;  // a unit is dropped if its draw is
  double keep_scale;
  const uint32_t* seed;  // null without dropout

  const void* inputs[kJointInputs];
  void* input_gradients[kJointInputs];  // any may be null
  int32_t* kept_cells;

  RNNT_INLINE int64_t encoder_row(int b, int t) const { return (int64_t{b} * batch.max_frames + t) * width; }
  RNNT_INLINE int64_t predictor_row(int b, int u) const {
    return (int64_t{b} * (batch.max_labels + 1) + u) * width;
  }

  // For a cell that is not padding, of an utterance whose outcome is OK.
  template <class Real>
  RNNT_INLINE bool is_kept(int64_t cell) const {
    const Arcs<Real> posterior = static_cast<const Arcs<Real>*>(arcs)[cell];
    return is_above_floor(posterior.blank + posterior.label, static_cast<Real>(floor));
  }
};

}  // namespace rnnt
