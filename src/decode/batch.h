// Decodes the utterances of a batch, a thread to each.
#pragma once

#include "decode/beam.h"

namespace rnnt::decode {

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

}  // namespace rnnt::decode
