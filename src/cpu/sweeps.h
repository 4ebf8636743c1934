// Forward-backward over a batch: carves the scratch, and shares the alpha and beta sweeps among threads.
#pragma once

#include "core/batch.h"
#include "core/carver.h"
#include "cpu/kernels/kernel_set.h"
#include "threads/team.h"

namespace rnnt::cpu {

// Some utterances of a batch.
struct Utterances {
  const int32_t* listed;  // null for the first `count`
  int count;

  int operator[](int64_t index) const { return listed != nullptr ? listed[index] : static_cast<int>(index); }
};

// The most sums that an utterance's sweeps keep: so many for each cell, and so many more.
struct KeptSums {
  int64_t per_cell;
  int64_t per_utterance;
};

class Sweeps {
 public:
  // Each sweep gets a buffer of `buffer_count` doubles, which are whole cache lines.
  Sweeps(const Batch& batch, KeptSums kept, int64_t buffer_count, Carver& scratch)
      : batch_(batch),
        kept_(kept),
        buffer_count_(buffer_count),
        midpoints_(scratch.take<Midpoint>(int64_t{2} * batch.size)),
        buffers_(scratch.take<double>(checked_product(int64_t{2} * batch.size, buffer_count))),
        sums_(scratch.take<double>(checked_product(batch.cells, kept.per_cell) +
                                   checked_product(batch.size, kept.per_utterance))) {}

  // Whether there are enough utterances for each thread to take whole ones.
  static bool are_plenty(int utterances, const threads::Team& team) {
    return team.size() == 1 || utterances >= 4 * team.size();
  }

  template <class Problem>
  void run(const threads::Team& team, const Problem& problem, SweepKernel<Problem>* kernel,
           Utterances utterances) const {
    if (are_plenty(utterances.count, team)) {
      return team.for_each(utterances.count, [&](int64_t index, int thread) {
        run_one(problem, kernel, utterances[index], thread);
      });
    }
    const auto run_phase = [&](SweepPhase phase, int64_t directions) {
      team.for_each(directions * utterances.count, [&](int64_t index, int /*thread*/) {
        const int b = utterances[index / directions];
        kernel(problem, task(phase, b, b, index % directions == 0));
      });
    };
    run_phase(SweepPhase::kFirstHalf, 2);
    run_phase(SweepPhase::kMeeting, 1);
    if (problem.wants_posteriors) run_phase(SweepPhase::kSecondHalf, 2);
  }

  template <class Problem>
  void run_one(const Problem& problem, SweepKernel<Problem>* kernel, int b, int thread) const {
    // Padded utterances need equal scratch, so a thread reuses the slot that is in its cache.
    const int slot = batch_.packed ? b : thread;
    kernel(problem, task(SweepPhase::kFirstHalf, b, slot, true));
    kernel(problem, task(SweepPhase::kFirstHalf, b, slot, false));
    kernel(problem, task(SweepPhase::kMeeting, b, slot, true));
    if (!problem.wants_posteriors) return;
    kernel(problem, task(SweepPhase::kSecondHalf, b, slot, true));
    kernel(problem, task(SweepPhase::kSecondHalf, b, slot, false));
  }

 private:
  SweepTask task(SweepPhase phase, int b, int64_t slot, bool forward) const {
    const Utterance& utterance = batch_.utterances[b];
    const int64_t cells = int64_t{utterance.frames} * batch_.pitch(utterance);
    return {phase,
            b,
            forward,
            sums_ + batch_.utterances[slot].first_cell * kept_.per_cell + slot * kept_.per_utterance,
            cells * kept_.per_cell + kept_.per_utterance,
            midpoints_ + 2 * slot,
            buffers_ + 2 * slot * buffer_count_,
            buffer_count_};
  }

  const Batch& batch_;
  KeptSums kept_;
  int64_t buffer_count_;
  Midpoint* midpoints_;
  double* buffers_;
  double* sums_;
};

}  // namespace rnnt::cpu
