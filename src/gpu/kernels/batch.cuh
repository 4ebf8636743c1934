// Checks a batch's lengths and labels on the device. A bad utterance gets no frames, so no stage reads it.
#pragma once

#include "core/batch.h"
#include "gpu/kernels/block.cuh"
#include "gpu/narrowing.h"

namespace rnnt::gpu {

// A thread takes one index, below `longest`, of every array.
static RNNT_KERNEL(kBlock, 3) narrow_integers(Narrowings narrowings, int64_t longest) {
  for_each_job(ceil_div(longest, kBlock), [&](int64_t job) {
    const int64_t at = job * kBlock + thread_index();
#pragma unroll
    for (const Narrowing& array : narrowings.arrays) {
      if (at >= array.count) continue;
      const int64_t value = array.wide[at];
      const auto low_half = static_cast<int32_t>(value);
      array.narrow[at] = low_half == value ? low_half : value < 0 ? INT32_MIN : INT32_MAX;
    }
  });
}

// Sets each first_cell to the end of the well-formed spans before it. An utterance that starts
// below that overlaps another. One block.
static RNNT_KERNEL(kBlock, 3) find_free_rows(Batch batch, Transcripts given) {
  const auto end_of = [&](int b) {
    const int64_t rows = given.input_lengths[b] * (given.label_lengths[b] + int64_t{1});
    return rows >= 0 && fills_span(given.row_offsets, b, rows, batch.cells) ? given.row_offsets[b + 1] : 0;
  };
  const int share = static_cast<int>(ceil_div(batch.size, kBlock));
  const int begin = thread_index() * share;
  const int end = min(begin + share, batch.size);
  auto* share_ends = shared_memory<int64_t>();
  int64_t free_row = 0;
  for (int b = begin; b < end; ++b) free_row = max(free_row, end_of(b));
  share_ends[thread_index()] = free_row;
  __syncthreads();
  free_row = 0;
  for (int i = 0; begin < end && i < thread_index(); ++i) free_row = max(free_row, share_ends[i]);
  for (int b = begin; b < end; ++b) {
    batch.utterances[b].first_cell = free_row;
    free_row = max(free_row, end_of(b));
  }
}

static RNNT_KERNEL(kBlock, 3) record_utterances(Batch batch, Transcripts given) {
  for_each_job(batch.size, [&](int64_t job) {
    const int b = static_cast<int>(job);
    const int64_t free_row =
        batch.packed ? batch.utterances[b].first_cell : job * batch.max_frames * batch.width;
    const bool is_bad = find_defect(batch, given, b, thread_index(), kBlock).kind != Defect::kNone ||
                        (batch.packed && given.row_offsets[b] < free_row);
    if (__syncthreads_or(is_bad ? 1 : 0) == 0) {
      record_utterance(batch, given, b, thread_index(), kBlock);
    } else if (thread_index() == 0) {
      batch.utterances[b] = batch.stamped(free_row, 0, 0, RNNT_OUTCOME_BAD_INPUT);
    }
  });
}

}  // namespace rnnt::gpu
