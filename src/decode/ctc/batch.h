// The CTC searches, over a whole batch.
#pragma once

#include "decode/ctc/frames.h"
#include "decode/scoring/scorer.h"
#include "decode/search/limits.h"
#include "decode/search/results.h"
#include "decode/search/text_search.h"

namespace rnnt::decode::ctc {

struct BatchInput {
  RowFormat format;
  Frames frames;
  const int32_t* lengths;
  int size;
  int num_threads;
};

// Neither writes anything if it fails.
void greedy_search(const BatchInput& input, const Outputs& outputs);
void beam_search(const BatchInput& input, const SearchLimits& limits, const Scorer& scorer,
                 const Outputs& outputs);

std::vector<TimedTexts> word_search(const BatchInput& input, const SearchLimits& limits,
                                    const TextScorer& scorer);

}  // namespace rnnt::decode::ctc
