// Forward-backward over a batch: carves the scratch, and shares the alpha and beta sweeps among threads.
#pragma once

#include "core/batch.h"
#include "core/carver.h"
#include "cpu/kernels/kernel_set.h"
#include "threads/team.h"

namespace rnnt::cpu {

template <class Problem>
struct SweepKernels {
  SweepKernel<Problem>* first_half;
  SweepKernel<Problem>* second_half;
};

// Some utterances of a batch.
struct Utterances {
  const int32_t* listed;  // null for the first `count`
  int count;

  int operator[](int64_t index) const { return listed != nullptr ? listed[index] : static_cast<int>(index); }
};

// The most alphas and betas that an utterance's sweeps store: so many for each cell, and so many more.
struct StoredSums {
  int64_t per_cell;
  int64_t per_utterance;
};

class Sweeps {
 public:
  // A step has at most `lanes` lanes.
  Sweeps(const Batch& batch, int64_t lanes, StoredSums stored, int buffers, Carver& scratch)
      : batch_(batch),
        sums_per_cell_(stored.per_cell),
        buffer_pitch_(ceil_div(lanes, 8) * 8 + int64_t{2} * kLaneSlack),
        sweep_pitch_(buffers * buffer_pitch_),
        // Both stacks hold the middle step, and one of them the step after the last.
        spare_sums_(2 * buffer_pitch_ + stored.per_utterance),
        midpoints_(scratch.take<Midpoint>(int64_t{2} * batch.size)),
        buffers_(scratch.take<double>(checked_product(int64_t{2} * batch.size, sweep_pitch_))),
        sums_(scratch.take<double>(checked_product(batch.cells, stored.per_cell) +
                                   checked_product(batch.size, spare_sums_))) {}

  // Whether there are enough utterances for each thread to take whole ones.
  static bool are_plenty(int utterances, const threads::Team& team) {
    return team.size() == 1 || utterances >= 4 * team.size();
  }

  // Runs `first_half` on both sweeps of each utterance, then `second_half` on both.
  template <class Problem>
  void run(const threads::Team& team, const Problem& problem, SweepKernels<Problem> kernels,
           Utterances utterances) const {
    if (!are_plenty(utterances.count, team)) {
      const auto sweep = [&](int64_t index) {
        const int b = utterances[index / 2];
        return task(b, b, index % 2 == 0);
      };
      team.for_each(int64_t{2} * utterances.count,
                    [&](int64_t index, int /*thread*/) { kernels.first_half(problem, sweep(index)); });
      team.for_each(int64_t{2} * utterances.count,
                    [&](int64_t index, int /*thread*/) { kernels.second_half(problem, sweep(index)); });
      return;
    }
    team.for_each(utterances.count,
                  [&](int64_t index, int thread) { run_one(problem, kernels, utterances[index], thread); });
  }

  template <class Problem>
  void run_one(const Problem& problem, SweepKernels<Problem> kernels, int b, int thread) const {
    // Padded utterances need equal scratch, so a thread reuses the slot that is in its cache.
    const int slot = batch_.packed ? b : thread;
    const SweepTask forward = task(b, slot, true);
    const SweepTask backward = task(b, slot, false);
    kernels.first_half(problem, forward);
    kernels.first_half(problem, backward);
    kernels.second_half(problem, forward);
    kernels.second_half(problem, backward);
  }

 private:
  SweepTask task(int b, int64_t slot, bool forward) const {
    const Utterance& utterance = batch_.utterances[b];
    const int64_t cells = int64_t{utterance.frames} * batch_.pitch(utterance);
    double* begin = sums_ + batch_.utterances[slot].first_cell * sums_per_cell_ + slot * spare_sums_;
    return {b,
            forward,
            begin + kLaneSlack,
            begin + cells * sums_per_cell_ + spare_sums_ - kLaneSlack,
            midpoints_ + 2 * slot,
            buffers_ + (2 * slot + (forward ? 1 : 0)) * sweep_pitch_,
            buffer_pitch_};
  }

  const Batch& batch_;
  int64_t sums_per_cell_;
  int64_t buffer_pitch_;
  int64_t sweep_pitch_;
  int64_t spare_sums_;
  Midpoint* midpoints_;
  double* buffers_;
  double* sums_;
};

}  // namespace rnnt::cpu
