// Walks a range of cells frame by frame, whatever the layout.
#pragma once

#include "core/batch.h"

namespace rnnt::cpu {

// Neighbouring rows of one frame.
struct Run {
  int64_t cell;
  int b;
  int t;
  int row;  // of the frame
  int u;
  int count;
};

// Calls valid(run) and padding(run) in order of cell number. Padding of packed logits has only
// `cell` and `count`.
template <class Valid, class Padding>
RNNT_INLINE void for_each_run(const Batch& batch, int64_t cell, int64_t end, Valid valid, Padding padding) {
  for (int b = batch.owner(cell); cell < end; ++b) {
    const int64_t stop = b + 1 < batch.size ? min(end, batch.utterances[b + 1].first_cell) : end;
    if (b >= 0) {
      const Utterance& utterance = batch.utterances[b];
      const int32_t* starts = batch.starts_of(b);
      const int pitch = batch.pitch(utterance);
      const int frames = batch.packed ? utterance.frames : batch.max_frames;
      int64_t t = (cell - utterance.first_cell) / pitch;
      int row = static_cast<int>((cell - utterance.first_cell) % pitch);
      for (; cell < stop && t < frames; ++t, row = 0) {
        const int count = static_cast<int>(min<int64_t>(pitch - row, stop - cell));
        const int u = row + (starts && t < utterance.frames ? starts[t] : 0);
        const int used = t < utterance.frames ? clamped(utterance.labels + 1 - u, 0, count) : 0;
        if (used > 0) valid(Run{cell, b, static_cast<int>(t), row, u, used});
        if (used < count) padding(Run{cell + used, b, static_cast<int>(t), row + used, 0, count - used});
        cell += count;
      }
    }
    if (cell < stop) padding(Run{cell, 0, 0, 0, 0, static_cast<int>(stop - cell)});
    cell = stop;
  }
}

}  // namespace rnnt::cpu
