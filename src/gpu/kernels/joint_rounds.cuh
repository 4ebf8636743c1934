// Decides which cells get their full rows, and counts those that did (see core/joint_bound.h).
#pragma once

#include "core/joint_bound.h"
#include "gpu/kernels/arc_offsets.cuh"
#include "gpu/kernels/joint_lists.cuh"

namespace rnnt::gpu {

// Shares the cells of utterance b among the block, and calls visit(cell, place) for those that are not
// padding.
template <class Visit>
RNNT_DEVICE void for_each_own_cell(const Batch& batch, int64_t b, Visit visit) {
  const Utterance utterance = batch.utterances[b];
  for (int64_t i = thread_index(); i < int64_t{utterance.frames} * batch.width; i += kBlock) {
    const Place place = locate(batch, utterance.first_cell + i);
    if (!place.is_padding) visit(utterance.first_cell + i, place);
  }
}

// A thread to each cell that is not padding. The saved state of padding stays as the caller had it.
template <class Visit>
RNNT_DEVICE void for_each_cell(const Batch& batch, Visit visit) {
  for_each_job(ceil_div(batch.cells, kBlock), [&](int64_t job) {
    const int64_t cell = job * kBlock + thread_index();
    if (const Place place = locate(batch, cell); !place.is_padding) visit(cell, place.b);
  });
}

static RNNT_KERNEL(kBlock, 3) copy_scores(Joint from, Joint to, const int32_t* is_settled) {
  for_each_cell(from.batch, [&](int64_t cell, int b) {
    if (is_settled == nullptr || is_settled[b] == 0) copy_arc_scores(from, to, cell);
  });
}

static RNNT_KERNEL(kBlock, 3) drop_bound_only_cells(Joint problem) {
  for_each_cell(problem.batch, [&](int64_t cell, int /*b*/) { drop_if_bound_only(problem, cell); });
}

// Chooses the cells that get full rows before the first sweep.
struct HasNoBound {
  const int32_t* is_bounded;  // null if no utterance is

  RNNT_DEVICE bool operator()(const Joint& problem, int64_t cell, const Place& place) const {
    if (is_bounded != nullptr && is_bounded[place.b] != 0) return false;
    return !(problem.dtype == RNNT_FLOAT64 ? lacks_row<double>(problem, cell, place)
                                           : lacks_row<float>(problem, cell, place));
  }
};

// Chooses the cells that get full rows after a sweep and choose_thresholds.
struct IsWanted {
  const double* thresholds;

  RNNT_DEVICE bool operator()(const Joint& problem, int64_t cell, const Place& place) const {
    return is_bound_only(problem, cell) && is_wanted(problem.occupancy<float>(cell), thresholds[place.b]) &&
           !lacks_row<float>(problem, cell, place);
  }
};

// A block to an utterance.
static RNNT_KERNEL(kBlock, 3)
    choose_thresholds(Joint problem, bool is_last_round, double* thresholds, int32_t* is_settled) {
  for_each_job(problem.batch.size, [&](int64_t b) {
    BoundOnlyMass own;
    bool has_bound_only = false;
    for_each_own_cell(problem.batch, b, [&](int64_t cell, const Place& /*place*/) {
      if (!is_bound_only(problem, cell)) return;
      own.add(problem.occupancy<float>(cell));
      has_bound_only = true;
    });
    const BoundOnlyMass mass{sum_of_block(own.total), max_of_block(own.largest)};
    has_bound_only = __syncthreads_or(has_bound_only ? 1 : 0) != 0;
    if (thread_index() != 0) return;
    thresholds[b] = mass.threshold(problem, problem.batch.utterances[b].outcome, is_last_round);
    is_settled[b] = !has_bound_only || thresholds[b] == BoundOnlyMass::kNoCell ? 1 : 0;
  });
}

// A block to an utterance.
template <class Real>
RNNT_KERNEL(kBlock, 3)
report_counts(Joint problem) {
  for_each_job(problem.batch.size, [&](int64_t b) {
    int64_t kept = 0;
    int64_t full = 0;
    for_each_own_cell(problem.batch, b, [&](int64_t cell, const Place& place) {
      kept += IsKept<Real>{}(problem, cell, place) ? 1 : 0;
      full += is_bound_only<Real>(problem, cell) ? 0 : 1;
    });
    kept = sum_of_block(kept);
    full = sum_of_block(full);
    if (thread_index() == 0) problem.report_counts(static_cast<int>(b), kept, full);
  });
}

}  // namespace rnnt::gpu
