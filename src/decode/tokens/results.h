// The results of a search over token ids. They are copied to the caller's arrays once nothing can fail.
#pragma once

#include <array>
#include <vector>

#include "rnnt_decode.h"

namespace rnnt::decode::tokens {

// One text. `frames` says where each token begins, and `parts` add up to `score`.
struct Transcript {
  std::vector<int32_t> tokens;
  std::vector<int32_t> frames;
  double score;
  std::array<double, RNNT_PARTS> parts;
};

// The transcripts of one utterance, best first.
struct Decoded {
  int outcome = RNNT_OUTCOME_OK;
  std::vector<Transcript> transcripts;
};

// Arrays that are null are skipped.
struct Outputs {
  int nbest;
  int64_t max_tokens;
  int32_t* tokens;
  int32_t* frames;
  int32_t* lengths;
  double* scores;
  double* score_parts;
  int32_t* counts;
  int32_t* outcomes;

  void write(int utterance, const Decoded& decoded) const;
};

}  // namespace rnnt::decode::tokens
