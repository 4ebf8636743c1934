// The arrays of a call, by name. A typed function names its parameters with these, and the table its ports.
#pragma once

#include <array>
#include <initializer_list>

#include "core/engine.h"

namespace rnnt::api {

// Each with its name in the headers, for messages.
#define RNNT_FOR_EACH_ARRAY(ARRAY)                \
  ARRAY(kLogits, "logits")                        \
  ARRAY(kGradients, "gradients")                  \
  ARRAY(kScales, "scales")                        \
  ARRAY(kLabels, "labels")                        \
  ARRAY(kInputLengths, "input_lengths")           \
  ARRAY(kLabelLengths, "label_lengths")           \
  ARRAY(kLabelOffsets, "label_offsets")           \
  ARRAY(kRowOffsets, "row_offsets")               \
  ARRAY(kBandStarts, "band_starts")               \
  ARRAY(kLabelWindows, "label_windows")           \
  ARRAY(kArcOffsets, "arc_offsets")               \
  ARRAY(kOffsetGradient, "offset_gradient")       \
  ARRAY(kCosts, "costs")                          \
  ARRAY(kOutcomes, "outcomes")                    \
  ARRAY(kPosteriors, "posteriors")                \
  ARRAY(kEncoder, "encoder")                      \
  ARRAY(kPredictor, "predictor")                  \
  ARRAY(kWeight, "weight")                        \
  ARRAY(kBias, "bias")                            \
  ARRAY(kSeed, "seed")                            \
  ARRAY(kEncoderGradient, "encoder_gradient")     \
  ARRAY(kPredictorGradient, "predictor_gradient") \
  ARRAY(kWeightGradient, "weight_gradient")       \
  ARRAY(kBiasGradient, "bias_gradient")           \
  ARRAY(kKeptCells, "kept_cells")                 \
  ARRAY(kFullRows, "full_rows")                   \
  ARRAY(kScores, "scores")                        \
  ARRAY(kPaths, "paths")                          \
  ARRAY(kFrameScores, "frame_scores")             \
  ARRAY(kSpans, "spans")                          \
  ARRAY(kConfidences, "confidences")              \
  ARRAY(kLabelFrames, "label_frames")             \
  ARRAY(kLabelDurations, "label_durations")       \
  ARRAY(kSaved, "saved")                          \
  ARRAY(kScratch, "scratch")                      \
  ARRAY(kWorkspace, "workspace")

enum class Array {
#define RNNT_ARRAY_VALUE(value, name) value,
  RNNT_FOR_EACH_ARRAY(RNNT_ARRAY_VALUE)
#undef RNNT_ARRAY_VALUE
      kNone
};

const char* name_of(Array array);

// An entry point puts in the arrays that its caller gave. The call then takes out those that its problem
// uses, and checks each as it does.
class Arrays {
 public:
  struct Entry {
    Array array;
    const void* data;
    size_t bytes = 0;  // only of saved state, scratch and workspaces
  };

  Arrays() = default;
  Arrays(std::initializer_list<Entry> entries) {
    for (const Entry& entry : entries) put(entry);
  }

  void put(const Entry& entry) { given_[index(entry.array)] = {entry.data, entry.bytes, false}; }
  bool has(Array array) const { return given_[index(array)].data != nullptr; }

  // Fails unless it is aligned to its elements, and present if `count` is above 0.
  void* take(Array array, int64_t count, size_t element_bytes);

  template <class T>
  T* take(Array array, int64_t count) {
    return static_cast<T*>(take(array, count, alignof(T)));
  }

  // The count of an array that may be absent.
  static constexpr int64_t kOptional = 0;

  // Also fails if it has fewer bytes than are needed.
  char* take_buffer(Array array, size_t needed, size_t alignment);

  // Fails unless the engine can run, and reach all that was taken.
  void require_reachable(const Engine& engine, const Placement& placement) const;

 private:
  static constexpr int kCount = static_cast<int>(Array::kNone);
  static int index(Array array) { return static_cast<int>(array); }

  struct Given {
    const void* data;
    size_t bytes;
    bool taken;
  };

  std::array<Given, kCount> given_{};
};

}  // namespace rnnt::api
