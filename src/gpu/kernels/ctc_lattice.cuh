// CTC's forward-backward: slots of scores in, costs and slots of posteriors out.
//
// A lane holds a blank and the label that the sweep meets after it, so beta's recursion is alpha's on the
// reversed frames and labels. alpha includes its frame's score and beta does not.
#pragma once

#include "core/ctc.h"
#include "gpu/kernels/sweep.cuh"

namespace rnnt::gpu {

// Chains the labels of one class, so that their posteriors are added in a fixed order.
struct Link {
  int32_t next;  // -1 at the end
  int32_t is_first;
};

struct CtcScratch {
  // For each frame: the blanks, then the labels. Costs alone keep only the last label of a strip, in two
  // places that the strips take in turn.
  PathSums sums;
  double* log_totals;
  Link* links;

  // More labels than frames have no path, so they need no lanes.
  RNNT_INLINE static int swept_labels(const Utterance& utterance) {
    return utterance.labels > utterance.frames ? 0 : utterance.labels;
  }
  RNNT_INLINE static int lanes(const Batch& batch) { return min(batch.max_labels, batch.max_frames) + 1; }
  RNNT_INLINE static int sums_per_frame(const Ctc& problem) {
    return problem.wants_posteriors ? 2 * lanes(problem.batch) : 2;
  }

  RNNT_INLINE static int64_t blank_at(const Batch& batch, int64_t cell, int i) {
    return cell * 2 * lanes(batch) + i;
  }
  RNNT_INLINE static int64_t label_at(const Batch& batch, int64_t cell, int u) {
    return blank_at(batch, cell, lanes(batch) + u);
  }
};

static RNNT_KERNEL(kBlock, 3) link_labels(Ctc problem, CtcScratch scratch) {
  const Batch& batch = problem.batch;
  for_each_job(batch.size, [&](int64_t b) {
    const int count = batch.utterances[b].labels;
    const int32_t* labels = batch.labels_of(static_cast<int>(b));
    int32_t* class_slots = problem.class_slots + b * Batch::even(batch.classes);
    Link* links = scratch.links + b * batch.max_labels;
    for (int v = thread_index(); v < batch.classes; v += kBlock) {
      class_slots[v] = v == batch.blank ? problem.blank_slot() : -1;
    }
    for (int u = thread_index(); u < count; u += kBlock) links[u] = {-1, 0};
    __syncthreads();
    for (int u = thread_index(); u < count; u += kBlock) {
      int earlier = u - 1;
      while (earlier >= 0 && labels[earlier] != labels[u]) --earlier;
      if (earlier >= 0) {
        links[earlier].next = u;
      } else {
        links[u].is_first = 1;
        class_slots[labels[u]] = problem.label_slot(labels, u);
      }
    }
  });
}

template <class Real>
struct FrameInput {
  Real blank;
  Real label;
  double edge;  // for thread 0: the label sum of the previous strip, a frame earlier
};

// Returns, in the thread of the last lane, the log-total, or NaN if a score is NaN or +inf.
template <class Real>
RNNT_DEVICE double sweep_strip(const Ctc& problem, int b, bool forward, double* sums, int lane,
                               Neighbours& neighbours) {
  constexpr Real kClosed = -kInfinity;
  const Batch& batch = problem.batch;
  const Utterance& utterance = batch.utterances[b];
  const int frames = utterance.frames;
  const int count = CtcScratch::swept_labels(utterance);
  const int32_t* labels = batch.labels_of(b);
  const int64_t first_cell = utterance.first_cell;
  const auto cell_of = [&](int step) { return first_cell + (forward ? step : frames - 1 - step); };
  const int i = forward ? lane : count - lane;
  const int own = forward ? i : i - 1;
  const int earlier = forward ? i - 1 : i;
  const bool has_label = lane < count;
  const bool may_skip = has_label && lane > 0 && labels[own] != labels[earlier];
  const int slot = has_label ? problem.label_slot(labels, own) : 0;
  const bool keeps_all = problem.wants_posteriors;
  const bool keeps_blank = keeps_all && lane <= count;
  const bool keeps_label = has_label && (keeps_all || thread_index() == thread_count() - 1);
  const int pitch = CtcScratch::sums_per_frame(problem);
  const auto place_of = [&](int u) {
    return keeps_all ? CtcScratch::lanes(batch) + u : u / thread_count() % 2;
  };
  const int own_place = place_of(own);
  const auto edge_before = [&](int step) -> double {
    if (thread_index() > 0 || lane == 0 || step == 0) return -kInfinity;
    const int64_t cell = cell_of(step - 1);
    return sums[cell * pitch + place_of(earlier)] +
           (forward ? 0 : problem.slots_of<Real>(cell)[problem.label_slot(labels, earlier)]);
  };
  const auto fetch = [&](int step) {
    if (step >= frames) return FrameInput<Real>{};
    const Real* slots = problem.slots_of<Real>(cell_of(step));
    return FrameInput<Real>{slots[problem.blank_slot()], has_label ? slots[slot] : kClosed,
                            edge_before(step)};
  };

  double blank = lane == 0 ? 0 : -kInfinity;
  double label = -kInfinity;
  bool finite = true;
  run_ahead(frames, fetch, [&](int step, const FrameInput<Real>& in) {
    const double into_blank = log_add<Real>(blank, neighbours.pass(label, in.edge));
    const double into_label = log_add<Real>(label, may_skip ? into_blank : blank);
    blank = into_blank + in.blank;
    label = into_label + in.label;
    finite &= in.blank < -kClosed;
    if (keeps_blank) sums[cell_of(step) * pitch + i] = forward ? blank : into_blank;
    if (keeps_label) sums[cell_of(step) * pitch + own_place] = forward ? label : into_label;
  });
  const double log_total = log_add<Real>(blank, neighbours.pass(label, edge_before(frames)));
  if (!finite) return kNaN;
  return count == utterance.labels ? log_total : -kInfinity;
}

// With `directions` = 1, only the costs are computed.
template <class Real>
RNNT_KERNEL(kMostSweepThreads, 1)
sweep_ctc(Ctc problem, CtcScratch scratch, int directions) {
  Neighbours neighbours;
  for_each_job(int64_t{problem.batch.size} * directions, [&](int64_t job) {
    const int b = static_cast<int>(job / directions);
    const bool forward = job % directions == 0;
    const int count = CtcScratch::swept_labels(problem.batch.utterances[b]);
    double* sums = forward ? scratch.sums.alpha : scratch.sums.beta;
    for (int lane = thread_index(); lane - thread_index() <= count; lane += thread_count()) {
      const double log_total = sweep_strip<Real>(problem, b, forward, sums, lane, neighbours);
      if (forward && lane == count) {
        scratch.log_totals[b] = log_total;
        problem.conclude<Real>(b, log_total, problem.from_logits);
      }
    }
  });
}

// A warp to a frame. Every path is in one state on that frame, so dividing by the sum removes accumulated
// rounding errors.
template <class Real>
RNNT_KERNEL(kBlock, kResidentBlocks<Real>)
ctc_posteriors(Ctc problem, CtcScratch scratch) {
  const Batch& batch = problem.batch;
  const int lane = thread_index() % kWarp;
  for_each_job(ceil_div(batch.cells, kWarps), [&](int64_t job) {
    const int64_t cell = job * kWarps + thread_index() / kWarp;
    if (cell >= batch.cells) return;
    const int b = batch.owner(cell);
    const Utterance utterance = batch.utterances[b];
    if (utterance.outcome != RNNT_OUTCOME_OK || cell - utterance.first_cell >= utterance.frames) return;
    const auto posterior_at = [&](int64_t index) {
      return posterior<Real>(scratch.sums.alpha[index] + scratch.sums.beta[index] - scratch.log_totals[b]);
    };
    Real of_blanks = 0;
    Real of_labels = 0;
    for (int i = lane; i <= utterance.labels; i += kWarp) {
      of_blanks += posterior_at(CtcScratch::blank_at(batch, cell, i));
      if (i < utterance.labels) of_labels += posterior_at(CtcScratch::label_at(batch, cell, i));
    }
    of_blanks = sum_of_warp(of_blanks);
    const Real sum = of_blanks + sum_of_warp(of_labels);
    const Real share = sum > 0 ? 1 / sum : 0;
    Real* slots = problem.slots_of<Real>(cell);
    if (lane == 0) slots[problem.blank_slot()] = of_blanks * share;
    const Link* links = scratch.links + int64_t{b} * batch.max_labels;
    for (int first = lane; first < utterance.labels; first += kWarp) {
      if (links[first].is_first == 0) continue;
      Real of_class = 0;
      for (int u = first; u >= 0; u = links[u].next)
        of_class += posterior_at(CtcScratch::label_at(batch, cell, u));
      slots[problem.label_slot(batch.labels_of(b), first)] = of_class * share;
    }
  });
}

}  // namespace rnnt::gpu
