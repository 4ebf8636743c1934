// From a path's tokens to its words, with their times and confidences.
//
// A word's times and confidence are those of its sound, which leaves out the marks at either end: a model may
// write a full stop seconds late, and doubt it. A word of marks alone takes no time, and stands at the end of
// the word before or, if it opens something, at the start of the next.
#pragma once

#include <string>
#include <vector>

#include "decode/search/text_search.h"

namespace rnnt::decode {

struct TimedWord {
  std::string text;
  int32_t start;
  int32_t end;
  float confidence;
  bool has_sound;
  bool is_joined;  // no space lies between it and the word before

  bool operator==(const TimedWord& other) const {
    return start == other.start && end == other.end && confidence == other.confidence && text == other.text &&
           is_joined == other.is_joined;
  }
};

// How a path may go on.
enum class PathEnd { kFinal, kMoreTokens, kLastTokenGrows };

// The path's words, as far as nothing that may follow can change them.
std::vector<TimedWord> timed_words(const text::Vocabulary& vocabulary, const std::vector<TimedToken>& tokens,
                                   PathEnd path_end);

}  // namespace rnnt::decode
