// CTC's sweeps: slots of scores in, costs and sums out.
//
// A lane holds a blank and the label that the sweep meets after it, so beta's recursion is alpha's on the
// reversed frames and labels. alpha includes its frame's score and beta does not.
#pragma once

#include "core/ctc.h"
#include "gpu/kernels/sweep.cuh"

namespace rnnt::gpu {

// A label, in the order of classes and then of positions. So a class's posteriors are neighbours, and are
// added in a fixed order.
struct alignas(8) RankedLabel {
  int32_t u;
  int32_t earlier;  // how many labels of its class come before it
};

struct CtcScratch {
  // Forward's, then backward's. For each frame: the blanks, then the labels. Costs alone keep none.
  StoredSum* sums[2];
  StoredSum* edges;      // for each direction and frame, if there are strips
  SweepResult* results;  // two for each utterance
  RankedLabel* ranked;

  // More labels than frames have no path, so they need no lanes.
  RNNT_INLINE static int swept_labels(const Utterance& utterance) {
    return utterance.labels > utterance.frames ? 0 : utterance.labels;
  }
  RNNT_INLINE static int lanes(const Batch& batch) { return min(batch.max_labels, batch.max_frames) + 1; }
};

// Also says which slot has each class's posterior: that of its first label.
RNNT_DEVICE void rank_labels(const Ctc& problem, const CtcScratch& scratch, int b) {
  const Batch& batch = problem.batch;
  const int count = CtcScratch::swept_labels(batch.utterances[b]);
  const int32_t* labels = batch.labels_of(b);
  int32_t* class_slots = problem.class_slots + b * Batch::even(batch.classes);
  for (int v = thread_index(); v < batch.classes; v += thread_count())
    class_slots[v] = v == batch.blank ? problem.blank_slot() : -1;
  __syncthreads();
  for (int u = thread_index(); u < count; u += thread_count()) {
    const int own = labels[u];
    int lower = 0;
    int earlier = 0;
    for (int other = 0; other < count; ++other) {
      lower += labels[other] < own ? 1 : 0;
      earlier += labels[other] == own && other < u ? 1 : 0;
    }
    scratch.ranked[int64_t{b} * CtcScratch::lanes(batch) + lower + earlier] = {u, earlier};
    if (earlier == 0) class_slots[own] = problem.label_slot(labels, u);
  }
}

// Returns the largest exponent, as sweep_exactly asks.
template <class Real, class Number, bool Forward, bool HasStrips>
RNNT_DEVICE Number sweep_frames(const Ctc& problem, const CtcScratch& scratch, int b) {
  using Sums = Sum<Number>;
  constexpr int kGroup = kStepGroup<Number, HasStrips>;
  constexpr int kSign = Forward ? 1 : -1;
  const Batch& batch = problem.batch;
  const Utterance utterance = batch.utterances[b];
  const int frames = utterance.frames;
  const int count = CtcScratch::swept_labels(utterance);
  const int32_t* labels = batch.labels_of(b);
  const int64_t first_cell = utterance.first_cell + (Forward ? 0 : frames - 1);
  const int lanes = CtcScratch::lanes(batch);
  StoredSum* const edges =
      scratch.edges + (HasStrips ? 2 * utterance.first_cell + (Forward ? 0 : frames) : 0);
  const int64_t score_stride = kSign * problem.slot_count();
  const int64_t sum_stride = kSign * int64_t{2} * lanes;
  const Neighbours<Number> neighbours;
  Number largest = 0;
  bool is_finite = true;

  for (int done = 0; done <= (HasStrips ? count : 0); done += thread_count()) {
    const int lane = done + thread_index();
    const int i = Forward ? lane : count - lane;
    const int own = Forward ? i : i - 1;
    const bool has_label = lane < count;
    const bool may_skip = has_label && lane > 0 && labels[own] != labels[own - kSign];
    const bool keeps_blank = problem.wants_posteriors && lane <= count;
    const bool keeps_label = problem.wants_posteriors && has_label;
    // An edge holds the last lane's label after each frame.
    const bool reads_edge = HasStrips && thread_index() == 0 && done > 0;
    const bool writes_edge = HasStrips && thread_index() == thread_count() - 1 && has_label;

    const Real* blank_score = problem.slots_of<Real>(first_cell) + problem.blank_slot();
    // The spare lanes lead nowhere, so any slot serves them.
    const Real* label_score =
        has_label ? problem.slots_of<Real>(first_cell) + problem.label_slot(labels, own) : blank_score;
    int fetched = 0;
    const auto fetch = [&] {
      StepInput<Arcs<Real>> input{{0, 0}, StoredSum::of(Sums::zero())};
      if (fetched < frames) input.scores = {*blank_score, *label_score};
      if (reads_edge && is_within(fetched - 1, 0, frames)) input.edge = edges[fetched - 1];
      blank_score = held(blank_score + score_stride);
      label_score = held(label_score + score_stride);
      ++fetched;
      return input;
    };
    const auto convert = [&](const StepInput<Arcs<Real>>& input) {
      is_finite &= input.scores.blank < static_cast<Real>(kInfinity);
      return StepInput<ArcSums<Number>>{ArcSums<Number>::of(in_reach<Number>(input.scores), largest),
                                        input.edge};
    };

    Sums blank = lane == 0 ? Sums::one() : Sums::zero();
    Sums label = Sums::zero();
    StoredSum* kept_blank = scratch.sums[Forward ? 0 : 1] + first_cell * 2 * lanes + i;
    StoredSum* kept_label = kept_blank + lanes + (own - i);
    int step = 0;
    // Read now, as the last step overwrites it.
    const StoredSum last_edge = reads_edge && frames > 0 ? edges[frames - 1] : StoredSum::of(Sums::zero());
    run_ahead<kGroup>(frames, fetch, convert, [&](int k, const StepInput<ArcSums<Number>>& input) {
      if (HasStrips) neighbours.set_edge(k % 2, input.edge.template get<Number>());
      const Sums into_blank = blank + neighbours.pass(k % 2, label);
      const Sums into_label = label + (may_skip ? into_blank : blank);
      blank = into_blank * input.scores.blank;
      label = into_label * input.scores.label;
      if (k == kGroup - 1) blank = blank.normalised(), label = label.normalised();
      if (keeps_blank) *kept_blank = StoredSum::of(Forward ? blank : into_blank);
      if (keeps_label) *kept_label = StoredSum::of(Forward ? label : into_label);
      if (writes_edge) edges[step] = StoredSum::of(label);
      kept_blank = held(kept_blank + sum_stride);
      kept_label = held(kept_label + sum_stride);
      ++step;
    });
    neighbours.set_edge(frames % 2, last_edge.get<Number>());
    const Sums total = blank + neighbours.pass(frames % 2, label);
    if (lane == count)
      scratch.results[2 * b + (Forward ? 0 : 1)].log_total =
          count == utterance.labels ? log_of(total) : -kInfinity;
    __syncthreads();
  }
  return is_finite ? largest : static_cast<Number>(kInfinity);
}

// An utterance has three jobs: the two sweeps, and ranking its labels. Costs alone need only the first.
template <class Real, bool HasStrips>
RNNT_KERNEL(kMostSweepThreads<HasStrips>, 1)
sweep_ctc(Ctc problem, CtcScratch scratch, int jobs_each) {
  for_each_job(int64_t{problem.batch.size} * jobs_each, [&](int64_t job) {
    const int b = static_cast<int>(job / jobs_each);
    const int kind = static_cast<int>(job % jobs_each);
    if (kind == 2) return rank_labels(problem, scratch, b);
    SweepResult& result = scratch.results[2 * b + kind];
    sweep_exactly<Real>(result, /*tries_float=*/true, problem.batch.utterances[b].frames,
                        /*scores_per_arc=*/1, problem.from_logits, [&](auto number) {
                          using Number = decltype(number);
                          return kind == 0
                                     ? sweep_frames<Real, Number, true, HasStrips>(problem, scratch, b)
                                     : sweep_frames<Real, Number, false, HasStrips>(problem, scratch, b);
                        });
    if (kind == 0 && thread_index() == 0) problem.conclude<Real>(b, result.log_total, problem.from_logits);
  });
}

}  // namespace rnnt::gpu
