// Stream compaction of a batch's cells, in order: each frame counts its chosen cells, a prefix sum gives its
// start, and it lists them from there.
#pragma once

#include "gpu/kernels/joint_chunk.cuh"

namespace rnnt::gpu {

struct CellList {
  int64_t* frame_starts;  // B * T + 1: where each frame's cells begin in the list
  int64_t* cells;
  int64_t* ranks;  // for each cell, its place in the list or -1; may be null
};

// A warp to a frame. `is_chosen(problem, cell, place)` is asked of every cell that is not padding.
template <class IsChosen>
RNNT_KERNEL(kBlock, 3)
list_frames(Joint problem, IsChosen is_chosen, CellList list, bool only_counts) {
  const Batch& batch = problem.batch;
  for_each_warp_row(int64_t{batch.size} * batch.max_frames, [&](int64_t frame, int lane) {
    int64_t next = only_counts ? 0 : list.frame_starts[frame];
    for (int j = lane; j - lane < batch.width; j += kWarp) {
      const int64_t cell = frame * batch.width + j;
      const Place place = locate(batch, j < batch.width ? cell : batch.cells);
      const bool is_listed = !place.is_padding && is_chosen(problem, cell, place);
      const unsigned listers = __ballot_sync(kAllLanes, is_listed ? 1 : 0);
      const int64_t rank = next + __popc(listers & ((1U << lane) - 1));
      next += __popc(listers);
      if (only_counts) continue;
      if (list.ranks != nullptr && j < batch.width) list.ranks[cell] = is_listed ? rank : -1;
      if (is_listed) list.cells[rank] = cell;
    }
    if (only_counts && lane == 0) list.frame_starts[frame] = next;
  });
}

// The cells that backward visits.
template <class Real>
struct IsKept {
  RNNT_DEVICE bool operator()(const Joint& problem, int64_t cell, const Place& place) const {
    return place.outcome == RNNT_OUTCOME_OK && problem.is_kept<Real>(cell);
  }
};

}  // namespace rnnt::gpu
