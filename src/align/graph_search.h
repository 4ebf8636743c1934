// Viterbi through a band of a text's graph, by CTC's rules, in bounded memory.
#pragma once

#include <functional>

#include "align/anchors.h"

namespace rnnt::align {

// Gives a frame's score for each of Sounds::all() classes, which stay valid until the next call.
using ScoresOfFrame = std::function<const double*(int frame)>;

struct Path {
  double score;           // -inf if there is none
  std::vector<int> arcs;  // of each frame
};

Path find_best_path(const Graph& graph, const Sounds& sounds, const Band& band, const ScoresOfFrame& scores);

}  // namespace rnnt::align
