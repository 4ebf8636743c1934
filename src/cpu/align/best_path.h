// Viterbi: the best path through one utterance's transducer lattice, of any kind, from the arc scores of the
// loss.
#pragma once

#include "core/alignment.h"
#include "threads/cancellation.h"

namespace rnnt::cpu {

// The arrays hold a number for each cell of the batch.

// Fills `to_end` with the score of the best path onward from each cell, and returns the best path's score:
// -inf without a path, and NaN for a score of NaN or +inf, or once cancelled.
double viterbi_backward(const Transducer& problem, int b, double* to_end,
                        threads::Cancellation& cancellation);

// Fills `from_start` with the score of the best path up to each cell.
void viterbi_forward(const Transducer& problem, int b, double* from_start);

// Writes the results of each label of utterance b. `best` and `to_end` are from
// viterbi_backward.
void write_best_path(const Transducer& problem, int b, double best, const double* to_end,
                     const LabelResults& results);

}  // namespace rnnt::cpu
