// The steps that every driver takes.
#pragma once

#include "core/batch.h"
#include "cpu/team.h"

namespace rnnt::cpu {

inline void record_batch(const Batch& batch, const Transcripts& given) {
  for (int b = 0; b < batch.size; ++b) record_utterance(batch, given, b, 0, 1);
}

// Runs a row kernel over all cells.
template <class Problem>
void for_each_row(const Team& team, const Problem& problem,
                  void (*kernel)(const Problem&, int64_t, int64_t)) {
  team.for_each_range(problem.batch.cells, problem.batch.classes,
                      [&](int64_t begin, int64_t end) { kernel(problem, begin, end); });
}

}  // namespace rnnt::cpu
