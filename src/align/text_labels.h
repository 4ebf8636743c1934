// Turns segments of typed text into the labels of a SegmentProblem.
//
// A typed word has parts, such as the halves of "well-known". Each part is a word to that problem, whose
// words are called units here. A unit without labels is a wildcard.
#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "text/vocabulary.h"

namespace rnnt::align {

// The model's own tokenizer. Nothing if it has no answer.
using Tokenizer = std::function<std::optional<std::vector<int32_t>>(std::string_view text)>;

struct PlacedWord {
  text::WordBytes bytes;  // in its segment
  int first_unit = 0;
  int end_unit = 0;
};

struct TextLabels {
  std::vector<int32_t> labels;
  std::vector<int64_t> unit_offsets{0};     // into the labels
  std::vector<int64_t> segment_offsets{0};  // into the units
  int space = kNone;                        // the class to put between units
  std::vector<PlacedWord> words;
  std::vector<int64_t> word_offsets{0};  // of each segment, into the words
};

// `tokenizer` may be empty. Fails for a text of which hardly anything can be spelt.
TextLabels label_text(const std::vector<std::string_view>& segments, const text::Vocabulary& vocabulary,
                      const Tokenizer& tokenizer);

}  // namespace rnnt::align
