// A wildcard scores speech as a filler does, so the best path says only which wildcards lie between two spelt
// words. This shares out the speech there, by its pauses and by how long each wildcard can take to say.
#pragma once

#include "align/spans.h"

namespace rnnt::align {

// Changes the frames' units. `pause` is the fewest frames that make one.
void place_wildcards(const Graph& graph, int pause, std::vector<PathFrame>& frames);

}  // namespace rnnt::align
