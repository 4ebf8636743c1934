// Forced alignment: the best path, where a loss sums over all.
#pragma once

#include "core/ctc.h"
#include "core/transducer.h"

namespace rnnt::cpu {

// As in rnnt_ctc_align; any may be null.
struct CtcAlignment {
  int32_t* paths;
  double* frame_scores;
  int32_t* spans;
  double* confidences;
  double* scores;
  int32_t* outcomes;
};

struct TransducerAlignment {
  int32_t* label_frames;
  double* scores;
  int32_t* outcomes;
};

// Takes from `workspace` what align will.
void measure_alignment(Ctc problem, Carver& workspace);
void measure_alignment(Transducer problem, Carver& workspace);

void align(Ctc problem, const Transcripts& given, const CtcAlignment& results, Carver workspace,
           const Placement& placement);
void align(Transducer problem, const Transcripts& given, const TransducerAlignment& results, Carver workspace,
           const Placement& placement);

// Reports a best path's score, which is NaN if the input was not finite.
template <class Results>
void conclude_alignment(const Results& results, int b, double score) {
  const int32_t outcome = outcome_of(score, kInfinity);
  if (results.scores != nullptr) results.scores[b] = outcome == RNNT_OUTCOME_NOT_FINITE ? kNaN : score;
  if (results.outcomes != nullptr) results.outcomes[b] = outcome;
}

}  // namespace rnnt::cpu
