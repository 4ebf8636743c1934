// Replaces CTC's slots of scores by posteriors, after the sweeps.
#pragma once

#include "gpu/kernels/ctc_lattice.cuh"

namespace rnnt::gpu {

// By a warp. Every path is in one state on the frame, so dividing by the sum removes the rounding that alpha
// and beta have accumulated.
template <class Real, class Number>
RNNT_DEVICE void write_frame_posteriors(const Ctc& problem, const CtcScratch& scratch, int b, int64_t cell) {
  const Batch& batch = problem.batch;
  const int lane = thread_index() % kWarp;
  const int count = batch.utterances[b].labels;
  const int lanes = CtcScratch::lanes(batch);
  const SweepResult* results = scratch.results + 2 * b;
  const Sum<Number> inverse = rough_inverse<Number>(results[0].log_total);
  const auto posterior = [&](int state) {
    const int64_t place = cell * 2 * lanes + state;
    return static_cast<Real>((scratch.sums[0][place].get<Number>(results[0].is_float64 != 0) * inverse *
                              scratch.sums[1][place].get<Number>(results[1].is_float64 != 0))
                                 .value());
  };

  Real of_blanks = 0;
  Real of_labels = 0;
  for (int i = lane; i <= count; i += kWarp) {
    of_blanks += posterior(i);
    if (i < count) of_labels += posterior(lanes + i);
  }
  of_blanks = sum_of_warp(of_blanks);
  const Real of_all = of_blanks + sum_of_warp(of_labels);
  const Real sum = of_all > 0 ? of_all : 1;
  Real* slots = problem.slots_of<Real>(cell);
  if (lane == 0) slots[problem.blank_slot()] = of_blanks / sum;

  // A prefix sum within each class, whose last label then has the class's posterior.
  const RankedLabel* ranked = scratch.ranked + int64_t{b} * lanes;
  Real carried = 0;
  for (int rank = lane; rank - lane < count; rank += kWarp) {
    const RankedLabel own = rank < count ? ranked[rank] : RankedLabel{0, 0};
    Real of_class = posterior(lanes + own.u);
#pragma unroll
    for (int distance = 1; distance < kWarp; distance *= 2) {
      const Real before = __shfl_sync(kAllLanes, of_class, max(lane - distance, 0));
      if (distance <= min(own.earlier, lane)) of_class += before;
    }
    if (own.earlier > lane) of_class += carried;
    carried = __shfl_sync(kAllLanes, of_class, kWarp - 1);
    if (rank < count && (rank + 1 == count || ranked[rank + 1].earlier == 0))
      slots[problem.label_slot(batch.labels_of(b), ranked[rank - own.earlier].u)] = of_class / sum;
  }
}

template <class Real>
RNNT_KERNEL(kBlock, kResidentBlocks<Real>)
ctc_posteriors(Ctc problem, CtcScratch scratch) {
  const Batch& batch = problem.batch;
  for_each_warp_row(batch.cells, [&](int64_t cell, int /*lane*/) {
    const int b = batch.owner(cell);
    const Utterance utterance = batch.utterances[b];
    if (utterance.outcome != RNNT_OUTCOME_OK || cell - utterance.first_cell >= utterance.frames) return;
    with_number_of<Real>(scratch.results + int64_t{2} * b, [&](auto number) {
      write_frame_posteriors<Real, decltype(number)>(problem, scratch, b, cell);
    });
  });
}

}  // namespace rnnt::gpu
