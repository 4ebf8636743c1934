// Aligns text that may not match its audio: recognise, anchor, and search between the anchors.
#pragma once

#include "align/graph.h"
#include "align/recording.h"

namespace rnnt::align {

struct Scoring {
  double filler_penalty;
  // A model may be sure and wrong, so a sound that is further below a frame's best costs little more.
  double mismatch_penalty = kInfinity;
  // Of a quiet frame within a segment, so that a garbled word stays with its neighbours.
  double pause_penalty = 0;
  bool doubts_chance = false;
};

struct Alignment {
  double score;  // -inf without a path, and NaN if a frame was not finite; nothing is spoken then
  std::vector<Span> words;
  std::vector<Span> segments;
  std::vector<bool> shares_token;  // of each word, with the one before
};

// Call it under threads::KernelFloatMode.
Alignment align(const Graph& graph, const Sounds& sounds, Recording& recording, const Scoring& scoring);

}  // namespace rnnt::align
