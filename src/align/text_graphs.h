// Builds the graph of a text: of labels, as they are given, or of typed words, in every spelling.
#pragma once

#include <functional>

#include "align/graph.h"
#include "text/typed_words.h"

namespace rnnt::align {

// For each letter or label of a segment.
using SkipPenalty = std::function<double(int segment)>;

// The arguments of rnnt_ctc_align_segments, checked.
struct LabelledText {
  const int32_t* labels;
  const int64_t* word_offsets;
  const int64_t* segment_offsets;
  int segments;
};

Graph graph_of(const LabelledText& text, const Sounds& sounds, const SkipPenalty& skip_penalty);

struct SpeltWord : text::TypedWord {
  std::vector<std::string> parts;  // their keys; that of a wildcard is empty
  int letters;
};

using SpeltText = std::vector<std::vector<SpeltWord>>;

// Fails for a text of which hardly any letter can be spelt.
SpeltText spell_text(const std::vector<std::string_view>& segments, const text::Vocabulary& vocabulary);

Graph graph_of(const SpeltText& text, const SpeltSounds& sounds, const SkipPenalty& skip_penalty);

}  // namespace rnnt::align
