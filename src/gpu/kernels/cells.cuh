// From a cell's number to its place in the batch.
#pragma once

#include "core/batch.h"
#include "gpu/kernels/block.cuh"

namespace rnnt::gpu {

struct Place {
  int b;
  int t;
  int row;  // of the frame
  int u;
  int labels;
  int outcome;
  bool is_padding;

  // What fills the gradient of a row that has no posteriors: 0 or NaN.
  template <class Real>
  RNNT_DEVICE Real fill_value() const {
    const bool is_nan =
        outcome == RNNT_OUTCOME_BAD_INPUT || (outcome == RNNT_OUTCOME_NOT_FINITE && !is_padding);
    return static_cast<Real>(is_nan ? kNaN : 0);
  }
};

// A 64-bit division costs as much as reading a short row.
RNNT_DEVICE int64_t quotient(int64_t dividend, int divisor) {
  if (dividend >> 32 != 0) return dividend / divisor;
  return static_cast<uint32_t>(dividend) / static_cast<uint32_t>(divisor);
}

RNNT_DEVICE Place locate(const Batch& batch, int64_t cell) {
  Place place{0, 0, 0, 0, 0, RNNT_OUTCOME_OK, true};
  if (cell >= batch.cells) return place;
  if (batch.packed) {
    place.b = batch.owner(cell);
    if (place.b < 0) return place;
  } else {
    const int64_t frame = quotient(cell, batch.width);
    place.b = static_cast<int>(quotient(frame, batch.max_frames));
    place.t = static_cast<int>(frame - int64_t{place.b} * batch.max_frames);
    place.row = static_cast<int>(cell - frame * batch.width);
  }
  const Utterance utterance = batch.utterances[place.b];
  // The joiner's last kernel checks the seed.
  place.outcome = utterance.stamp == batch.stamp ? utterance.outcome : RNNT_OUTCOME_BAD_INPUT;
  if (place.outcome == RNNT_OUTCOME_BAD_INPUT) return place;
  if (batch.packed) {
    const int64_t t = quotient(cell - utterance.first_cell, utterance.labels + 1);
    place.t = static_cast<int>(min<int64_t>(t, utterance.frames));
    place.row = static_cast<int>(cell - utterance.first_cell - t * (utterance.labels + 1));
  }
  if (place.t >= utterance.frames) return place;
  place.u = place.row + (batch.pruned ? batch.starts_of(place.b)[place.t] : 0);
  place.labels = utterance.labels;
  place.is_padding = place.u > utterance.labels;
  return place;
}

}  // namespace rnnt::gpu
