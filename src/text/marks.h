// Punctuation marks: characters that are written, but have no sound.
#pragma once

#include <string_view>

#include "text/characters.h"
#include "text/unicode.h"

namespace rnnt::text {

// In any script. Apostrophes and hyphens are marks too.
inline bool is_mark(int character) {
  const Kind kind = kind_of(character);
  return kind == kMark || kind == kOpeningMark;
}

// The characters that people type for one.
constexpr std::u32string_view kApostrophes = U"'’‘ʼ´`";

// Whether the character is a mark that stands beside words. Apostrophes and hyphens are parts of words.
inline bool is_punctuation(int character) { return is_mark(character) && !is_among(U"'-_’‐‑·׳״", character); }

// The part of `word` from its first character that is no mark to its last.
std::string_view trim_marks(std::string_view word);

// Whether a word of marks alone belongs with the next word, as an opening bracket does. A dash does after
// another mark, where it begins a speaker's turn.
bool opens(std::string_view marks, std::string_view word_before);

}  // namespace rnnt::text
