// The times and confidences that follow from the best path.
#pragma once

#include "align/aligner.h"

namespace rnnt::align {

struct PathFrame {
  int unit = kNone;       // whose label or wildcard the path is in
  float probability = 0;  // of the path's class

  // Of the frame's best sound.
  float best_probability = 0;
  int letters = 0;  // 0 for a repeat
  bool is_quiet = false;
  bool starts_word = false;
};

// Fills in the words and the segments.
void measure_spans(const Graph& graph, std::vector<PathFrame>& frames, Alignment& alignment);

// Calls unspoken, with their words, the segments that lie in a pause or match only by chance.
void drop_doubtful_segments(const Graph& graph, const std::vector<PathFrame>& frames, Alignment& alignment);

}  // namespace rnnt::align
