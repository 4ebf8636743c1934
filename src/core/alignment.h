// The problems of forced alignment: Viterbi takes the best path, where a loss sums over all paths.
#pragma once

#include "core/ctc.h"
#include "core/joint.h"

namespace rnnt {

// An optional array of results. The typed functions ask for doubles, and the operator table for the
// arithmetic type.
struct RealResults {
  void* data;
  int element_bytes;

  RNNT_INLINE void set(int64_t index, double value) const {
    if (data == nullptr) return;
    if (element_bytes == sizeof(double)) {
      static_cast<double*>(data)[index] = value;
    } else {
      static_cast<float*>(data)[index] = static_cast<float>(value);
    }
  }
};

// The results are those of rnnt_ctc_align; any but the scores may be null.
struct CtcAlignment : Ctc {
  RealResults scores;
  RealResults frame_scores;
  RealResults confidences;
  int32_t* paths;
  int32_t* spans;
};

// Of each label, (B, U) each. Any may be null.
struct LabelResults {
  int32_t* frames;
  int32_t* durations;
  RealResults confidences;
};

struct TransducerAlignment : Transducer {
  RealResults scores;
  LabelResults of_labels;
};

struct JointAlignment : Joint {
  RealResults scores;
  LabelResults of_labels;
};

// The CTC aligner reads the logits directly, so its saved state holds only the lengths and labels.
inline void carve_saved(CtcAlignment& problem, Carver& saved) {
  Batch& batch = problem.batch;
  batch.utterances = saved.take<Utterance>(batch.size);
  batch.labels = saved.take<int32_t>(batch.size * Batch::even(batch.max_labels));
}

// Reports a best path's score, which is NaN if the input was not finite.
template <class Alignment>
RNNT_INLINE void conclude_alignment(const Alignment& problem, int b, double score) {
  const int32_t outcome = outcome_of(score, kInfinity);
  problem.scores.set(b, outcome == RNNT_OUTCOME_NOT_FINITE ? kNaN : score);
  if (problem.outcomes != nullptr) problem.outcomes[b] = outcome;
}

}  // namespace rnnt
