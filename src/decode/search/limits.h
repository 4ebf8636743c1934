// How much of the search space a beam search keeps: rnnt_search, checked and with its defaults applied.
#pragma once

namespace rnnt::decode {

// Pruning that is off is infinitely wide.
struct SearchLimits {
  int beam_width;
  int nbest;
  int max_classes;      // applied by the decoder, which chooses the tokens to offer
  double class_margin;  // likewise
  double score_margin;
};

}  // namespace rnnt::decode
