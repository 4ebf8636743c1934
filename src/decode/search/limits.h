// How much of the search space a beam search keeps: rnnt_search, checked and with its defaults applied.
#pragma once

namespace rnnt::decode {

// A limit that is off is infinity or INT_MAX.
struct SearchLimits {
  int beam_width;
  int nbest;
  int max_classes;      // the most classes of one row that may extend a text
  double class_margin;  // how far below its row's best such a class may score
  double score_margin;  // how far below the best a hypothesis may score
};

}  // namespace rnnt::decode
