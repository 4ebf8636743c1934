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

// A short segment may cost less to make up than to skip. This calls one unspoken that lies in a pause.
void drop_unheard(const Graph& graph, const std::vector<PathFrame>& frames, Alignment& alignment);

// A text and a recording that have little in common still share some phrases. This calls those unspoken.
void drop_chance_matches(const Graph& graph, const std::vector<PathFrame>& frames, Alignment& alignment);

}  // namespace rnnt::align
