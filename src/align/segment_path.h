// The best path of a segment alignment, a frame at a time, and the times and confidences that follow from it.
#pragma once

#include "align/segments.h"

namespace rnnt::align {

struct PathFrame {
  static constexpr int kNoWord = -1;

  int word;                // the word whose label or wildcard the path is in
  bool is_quiet;           // the best class is the blank or the space
  float probability;       // of the path's class
  float best_probability;  // of any class
};

// Fills in the times and confidences of the words and the segments.
void measure_spans(const SegmentProblem& problem, const std::vector<PathFrame>& path,
                   SegmentAlignment& alignment);

}  // namespace rnnt::align
