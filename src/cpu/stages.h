// The steps that every driver takes.
#pragma once

#include "cpu/sweeps.h"

namespace rnnt::cpu {

inline void record_batch(const Batch& batch, const Transcripts& given) {
  for (int b = 0; b < batch.size; ++b) record_utterance(batch, given, b, 0, 1);
}

// Runs a row kernel over all cells.
template <class Problem>
void for_each_row(const threads::Team& team, const Problem& problem, RowKernel<Problem>* kernel) {
  team.for_each_range(problem.batch.cells, problem.batch.classes,
                      [&](int64_t begin, int64_t end) { kernel(problem, begin, end); });
}

// The three stages, or without gradients the first two.
template <class Problem>
void run_stages(const threads::Team& team, const Problem& problem, RowKernel<Problem>* scores,
                const Sweeps& sweeps, SweepKernel<Problem>* lattice, RowKernel<Problem>* gradients) {
  constexpr int64_t kCachedBytes = 4 << 20;
  const Batch& batch = problem.batch;
  const int64_t bytes_each = batch.cells / batch.size * batch.classes * storage_bytes(problem.dtype);
  if (!Sweeps::are_plenty(batch.size, team) || bytes_each > kCachedBytes) {
    for_each_row(team, problem, scores);
    sweeps.run(team, problem, lattice, {nullptr, batch.size});
    if (problem.gradients != nullptr) for_each_row(team, problem, gradients);
    return;
  }
  // A thread takes a small utterance through every stage while it is in the cache.
  team.for_each(batch.size, [&](int64_t b, int thread) {
    const int64_t begin = b > 0 ? batch.utterances[b].first_cell : 0;
    const int64_t end = b + 1 < batch.size ? batch.utterances[b + 1].first_cell : batch.cells;
    if (begin < end) scores(problem, begin, end);
    sweeps.run_one(problem, lattice, static_cast<int>(b), thread);
    if (begin < end && problem.gradients != nullptr) gradients(problem, begin, end);
  });
}

}  // namespace rnnt::cpu
