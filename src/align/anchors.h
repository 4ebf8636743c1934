// Anchors: the places where a long recording surely says its text. Between two of them, a search needs only
// the text that lies between.
#pragma once

#include "align/graph.h"

namespace rnnt::align {

// The best sound of each frame, without repeats and blanks.
struct Heard {
  std::u32string symbols;
  std::vector<int> frames;  // of each symbol
};

// The nodes that a path may be at, on each frame. Neither end ever falls.
struct Band {
  struct Nodes {
    int first;
    int last;
  };

  std::vector<Nodes> of_frames;
  bool is_whole;
};

// The whole graph, if that is small. Without anchors, a large one is searched along its diagonal.
Band find_band(const Graph& graph, const Heard& heard, int frames, bool with_anchors);

}  // namespace rnnt::align
