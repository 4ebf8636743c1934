// Cuts timed text into subtitles that can be read.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "rnnt_cues.h"
#include "text/words.h"

namespace rnnt::text {

struct SpokenWord {
  WordBytes bytes;
  double start;
  double end;
};

// A segment or a transcript.
struct Passage {
  std::string_view text;
  std::vector<SpokenWord> words;
};

struct Subtitle {
  std::string text;
  double start;
  double end;
};

std::vector<Subtitle> lay_out(const std::vector<Passage>& passages, const rnnt_cue_layout& layout);

}  // namespace rnnt::text
