// One feature transform on one frame, forward and backward, for both engines.
#pragma once

#include <cmath>

#include "core/platform.h"
#include "rnnt_features.h"

namespace rnnt {

struct FeatureStep {
  int kind;
  int input_dim;
  int output_dim;
  int count;
  // A splice's frame offsets, or a copy's columns. For backward, a copy appends the inverse map: its outputs
  // sorted by column, then the index at which each column's outputs begin.
  const int32_t* indices;
  const float* values;

  RNNT_INLINE bool is_learned() const { return kind >= RNNT_STEP_ADD_SHIFT; }
};

struct FeatureBatch {
  int size;
  int max_frames;
  const int32_t* lengths;

  RNNT_INLINE int64_t frames() const { return int64_t{size} * max_frames; }
  RNNT_INLINE int length_at(int64_t frame) const {
    return lengths ? lengths[frame / max_frames] : max_frames;
  }
  RNNT_INLINE bool is_bad(int length) const { return length < 0 || length > max_frames; }
  RNNT_INLINE bool is_valid(int64_t frame) const {
    return !is_bad(length_at(frame)) && frame % max_frames < length_at(frame);
  }
  // What a frame that is not valid gets: 0 for padding, and NaN for a bad length.
  RNNT_INLINE float fill_value(int64_t frame) const {
    return is_bad(length_at(frame)) ? static_cast<float>(kNaN) : 0;
  }
};

// `Lanes::kCount` threads share a frame's columns, and this thread is `lanes.index`. The CPU uses one, and a
// GPU a warp.
struct OneLane {
  static constexpr int kCount = 1;
  static constexpr int index = 0;
  RNNT_INLINE static double sum(double value) { return value; }
};

// In double, which neither overflows nor underflows on the squares of floats.
template <class Lanes>
RNNT_INLINE double dot(const float* a, const float* b, int count, Lanes lanes) {
  double sum = 0;
  for (int d = lanes.index; d < count; d += Lanes::kCount) sum += double{a[d]} * b[d];
  return lanes.sum(sum);
}

// `in` is frame t of `length`; only a splice looks at the others.
template <class Lanes>
RNNT_INLINE void transform_frame(const FeatureStep step, const float* __restrict in, int t, int length,
                                 float* __restrict out, Lanes lanes) {
  const int dim = step.input_dim;
  if (step.kind == RNNT_STEP_SPLICE) {
    for (int k = 0; k < step.count; ++k) {
      const float* from = in + int64_t{clamped(t + step.indices[k], 0, length - 1) - t} * dim;
      for (int d = lanes.index; d < dim; d += Lanes::kCount) out[k * dim + d] = from[d];
    }
  } else if (step.kind == RNNT_STEP_COPY) {
    for (int j = lanes.index; j < step.count; j += Lanes::kCount) out[j] = in[step.indices[j]];
  } else if (step.kind == RNNT_STEP_LENGTH_NORM) {
    const double square = dot(in, in, dim, lanes);
    const double scale = square == 0 ? 0 : 1 / sqrt(square);
    for (int d = lanes.index; d < dim; d += Lanes::kCount) out[d] = static_cast<float>(in[d] * scale);
  } else if (step.kind == RNNT_STEP_ADD_SHIFT) {
    for (int d = lanes.index; d < dim; d += Lanes::kCount) out[d] = in[d] + step.values[d];
  } else {
    for (int d = lanes.index; d < dim; d += Lanes::kCount) out[d] = in[d] * step.values[d];
  }
}

// Adds the gradients of `count` columns of frame t to `sums`: every output that copied each. An edge frame
// was also copied in place of the frames beyond it. `gradients` is at the first of those columns.
RNNT_INLINE void add_splice_gradients(const FeatureStep& step, const float* gradients, int t, int length,
                                      int count, double* sums) {
  for (int k = 0; k < step.count; ++k) {
    const int reader = t - step.indices[k];
    const int last = t == length - 1 ? t : min(reader, length - 1);
    for (int s = t == 0 ? 0 : max(reader, 0); s <= last; ++s) {
      const float* copies = gradients + int64_t{s - t} * step.output_dim + k * step.input_dim;
      for (int d = 0; d < count; ++d) sums[d] += copies[d];
    }
  }
}

// One step's backward pass over a batch.
struct StepBackward {
  FeatureStep step;
  FeatureBatch batch;
  const float* input;
  const float* output_gradients;
  float* input_gradients;  // optional
  float* value_gradients;  // optional
  double* block_sums;      // for each block of frames, a sum for each value
  bool adds_to_input;
  bool adds_to_values;

  // Values' gradients are summed block by block in a fixed order, whatever the threads.
  static constexpr int kBlockFrames = 256;
  RNNT_INLINE int64_t blocks() const { return ceil_div(batch.frames(), kBlockFrames); }

  template <class Lanes>
  RNNT_INLINE void input_frame(int64_t frame, Lanes lanes) const {
    const int dim = step.input_dim;
    const float* in = input + frame * dim;
    const float* gradients = output_gradients + frame * step.output_dim;
    float* to = input_gradients + frame * dim;
    const auto put = [&](auto gradient) {
      for (int d = lanes.index; d < dim; d += Lanes::kCount)
        to[d] = (adds_to_input ? to[d] : 0) + gradient(d);
    };
    if (!batch.is_valid(frame))
      return put([fill_value = batch.fill_value(frame)](int /*d*/) { return fill_value; });
    if (step.kind == RNNT_STEP_SPLICE) {
      const int t = static_cast<int>(frame % batch.max_frames);
      const int length = batch.length_at(frame);
      // A lone lane takes several columns at once, which vectorises.
      constexpr int kColumns = Lanes::kCount == 1 ? 64 : 1;
      for (int first = lanes.index; first < dim; first += Lanes::kCount * kColumns) {
        const int count = kColumns == 1 ? 1 : min(kColumns, dim - first);
        double sums[kColumns] = {};
        add_splice_gradients(step, gradients + first, t, length, count, sums);
        for (int d = 0; d < count; ++d)
          to[first + d] = (adds_to_input ? to[first + d] : 0) + static_cast<float>(sums[d]);
      }
    } else if (step.kind == RNNT_STEP_COPY) {
      const int32_t* sorted = step.indices + step.count;
      const int32_t* starts = sorted + step.count;
      put([&](int d) {
        double sum = 0;
        for (int i = starts[d]; i < starts[d + 1]; ++i) sum += gradients[sorted[i]];
        return static_cast<float>(sum);
      });
    } else if (step.kind == RNNT_STEP_LENGTH_NORM) {
      const double square = dot(in, in, dim, lanes);
      const double along = dot(in, gradients, dim, lanes) / square;
      const double scale = 1 / sqrt(square);
      put([&](int d) {
        return square == 0 ? 0 : static_cast<float>((gradients[d] - in[d] * along) * scale);
      });
    } else {
      put([&](int d) {
        return step.kind == RNNT_STEP_RESCALE ? gradients[d] * step.values[d] : gradients[d];
      });
    }
  }

  // Adds a block's frames, in order, to sums[i] for the values first + i.
  RNNT_INLINE void sum_block(int64_t block, int first, int count, double* sums) const {
    for (int64_t frame = block * kBlockFrames; frame < min(batch.frames(), (block + 1) * kBlockFrames);
         ++frame) {
      const bool is_valid = batch.is_valid(frame);
      const double fill_value = batch.fill_value(frame);
      for (int d = 0; d < count; ++d) {
        const int64_t i = frame * step.input_dim + first + d;
        sums[d] += !is_valid                        ? fill_value
                   : step.kind == RNNT_STEP_RESCALE ? double{output_gradients[i]} * input[i]
                                                    : output_gradients[i];
      }
    }
  }

  RNNT_INLINE void sum_value(int d) const {
    double sum = adds_to_values ? value_gradients[d] : 0;
    for (int64_t block = 0; block < blocks(); ++block) sum += block_sums[block * step.input_dim + d];
    value_gradients[d] = static_cast<float>(sum);
  }
};

// Fused steps, whose intermediate frames stay in the cache. Only the first may be a splice, which reads other
// frames.
struct StepRun {
  const FeatureStep* steps;  // on the host
  int count;
  FeatureBatch batch;
  const float* input;
  float* output;
  float* scratch;  // two frames of scratch_dim for each thread, where runs are longer than one step
  int64_t scratch_dim;
};

}  // namespace rnnt
