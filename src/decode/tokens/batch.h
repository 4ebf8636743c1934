// Greedy and prefix beam search over CTC token ids, for a whole batch.
#pragma once

#include "decode/scoring/scorer.h"
#include "decode/search/ctc_input.h"
#include "decode/search/limits.h"
#include "decode/tokens/results.h"

namespace rnnt::decode::tokens {

// A search that fails writes no output.
void greedy_search(const BatchInput& input, const Outputs& outputs);
void beam_search(const BatchInput& input, const SearchLimits& limits, const Scorer& scorer,
                 const Outputs& outputs);

}  // namespace rnnt::decode::tokens
