// The lengths and labels of a batch: as the caller gives them, and as the checked copy that all stages read.
#pragma once

#include "core/dropout.h"
#include "rnnt.h"

namespace rnnt {

struct Transcripts {
  const int32_t* labels;
  const int32_t* input_lengths;
  const int32_t* label_lengths;
  const int64_t* label_offsets;
  const int64_t* row_offsets = nullptr;
  const int32_t* band_starts = nullptr;
  const int32_t* label_windows = nullptr;
};

constexpr uint32_t kLocatorMask = (1U << 24) - 1;

struct Utterance {
  int64_t first_cell;
  int32_t frames;
  int32_t labels;
  // Checksums of forward's settings (see api/stamp.h). Only the engine can read the seed, so it is hashed
  // into the locator alone.
  uint32_t stamp;
  uint32_t locator : 24;
  uint32_t is_seeded : 1;
  int32_t outcome : 7;
};
static_assert(sizeof(Utterance) == 24, "the formulas of the saved size count 24 bytes");

// Cells are numbered as the rows of C-ordered logits: by utterance, frame, then place in the frame.
struct Batch {
  int size;
  int max_frames;
  int max_labels;
  int classes;
  int tokens;  // the classes before TDT's durations
  int blank;
  int big_blanks;  // the classes just below the blank
  int width;       // rows a frame, unless packed
  bool packed;
  bool pruned;
  bool unlabelled;  // every label is class 1
  uint32_t stamp;
  uint32_t locator;
  const uint32_t* seed;  // of a joiner's dropout; null without any
  int64_t cells;
  int64_t total_labels;

  Utterance* utterances;
  int32_t* labels;
  int32_t* band_starts;

  // Rounds 4-byte entries up to whole 8-byte words, so that the formulas of the saved size need no padding.
  RNNT_INLINE static int64_t even(int64_t count) { return (count + 1) / 2 * 2; }
  RNNT_INLINE int32_t* labels_of(int b) const { return labels + b * even(max_labels); }
  RNNT_INLINE int32_t* starts_of(int b) const {
    return pruned ? band_starts + b * even(max_frames) : nullptr;
  }
  // The rows of one frame.
  RNNT_INLINE int pitch(const Utterance& utterance) const { return packed ? utterance.labels + 1 : width; }

  RNNT_INLINE uint32_t is_seeded() const { return seed != nullptr ? 1 : 0; }
  RNNT_INLINE uint32_t seeded_locator() const {
    return (locator + (seed != nullptr ? static_cast<uint32_t>(seed_hash(seed)) : 0)) & kLocatorMask;
  }
  RNNT_INLINE Utterance stamped(int64_t first_cell, int frames, int count, int outcome) const {
    return {first_cell, frames, count, stamp, seeded_locator(), is_seeded(), outcome};
  }
  RNNT_INLINE bool has_stamped(const Utterance& utterance) const {
    return utterance.stamp == stamp && utterance.locator == seeded_locator();
  }

  // The last utterance that starts at or before `cell`; -1 if none does.
  RNNT_INLINE int owner(int64_t cell) const {
    if (!packed) return static_cast<int>(cell / (int64_t{max_frames} * width));
    return first_where(size, [&](int b) { return utterances[b].first_cell > cell; }) - 1;
  }
};

struct Defect {
  enum Kind { kNone, kInputLength, kLabelLength, kRowSpan, kLabelSpan, kLabel, kBandStart, kWindow };
  Kind kind;
  int position;
};

RNNT_INLINE bool fills_span(const int64_t* offsets, int b, int64_t count, int64_t total) {
  return offsets[b] >= 0 && offsets[b + 1] >= 0 && offsets[b + 1] <= total &&
         offsets[b + 1] - offsets[b] == count;
}

RNNT_INLINE const int32_t* given_labels(const Batch& batch, const Transcripts& given, int b) {
  return given.labels + (given.label_offsets ? given.label_offsets[b] : int64_t{b} * batch.max_labels);
}

// The first error in utterance b's lengths, labels or offsets. A GPU's threads share the work: each checks
// the positions first, first + step, ...
RNNT_INLINE Defect find_defect(const Batch& batch, const Transcripts& given, int b, int first, int step) {
  const int frames = given.input_lengths[b];
  const int count = given.label_lengths[b];
  if (frames < 0 || frames > batch.max_frames) return {Defect::kInputLength, 0};
  if (count < 0 || count > batch.max_labels) return {Defect::kLabelLength, 0};
  if (given.row_offsets && !fills_span(given.row_offsets, b, int64_t{frames} * (count + 1), batch.cells)) {
    return {Defect::kRowSpan, 0};
  }
  if (given.label_offsets && !fills_span(given.label_offsets, b, count, batch.total_labels)) {
    return {Defect::kLabelSpan, 0};
  }
  for (int u = first; given.labels && u < count; u += step) {
    const int32_t label = given_labels(batch, given, b)[u];
    if (label < 0 || label >= batch.tokens ||
        is_within(label, batch.blank - batch.big_blanks, batch.big_blanks + 1))
      return {Defect::kLabel, u};
  }
  for (int u = first; given.label_windows && u < count; u += step) {
    const int32_t* window = given.label_windows + (int64_t{b} * batch.max_labels + u) * 2;
    if (window[0] > window[1]) return {Defect::kWindow, u};
  }
  for (int t = first; given.band_starts && t < frames; t += step) {
    const int32_t* start = given.band_starts + int64_t{b} * batch.max_frames + t;
    if (*start < 0 || *start > count || (t > 0 && *start < start[-1])) return {Defect::kBandStart, t};
  }
  return {Defect::kNone, 0};
}

// Copies utterance b, which has no defect, into the batch. `first` and `step` are as in find_defect.
RNNT_INLINE void record_utterance(const Batch& batch, const Transcripts& given, int b, int first, int step) {
  const int frames = given.input_lengths[b];
  const int count = given.label_lengths[b];
  if (first == 0) {
    const int64_t cell = batch.packed ? given.row_offsets[b] : int64_t{b} * batch.max_frames * batch.width;
    batch.utterances[b] = batch.stamped(cell, frames, count, RNNT_OUTCOME_OK);
  }
  for (int u = first; u < count; u += step) {
    batch.labels_of(b)[u] = batch.unlabelled ? 1 : given_labels(batch, given, b)[u];
  }
  for (int t = first; batch.pruned && t < frames; t += step) {
    batch.starts_of(b)[t] = given.band_starts[int64_t{b} * batch.max_frames + t];
  }
}

}  // namespace rnnt
