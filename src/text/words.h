// Where words end: at spaces and, in a script that has none, after each character with its marks.
#pragma once

#include <string_view>
#include <vector>

namespace rnnt::text {

// Whether the character is of a script that is written without spaces.
bool is_in_unspaced_block(int character);
inline bool is_unspaced(int character) { return character >= 0x0e00 && is_in_unspaced_block(character); }

// Among those, whether one character is often a whole word.
bool is_ideograph(int character);

// A word's bytes in a text.
struct WordBytes {
  size_t begin;
  size_t end;

  std::string_view in(std::string_view text) const { return text.substr(begin, end - begin); }
};

// Appends the words of text[run], which has no space.
void cut_into_words(std::string_view text, WordBytes run, std::vector<WordBytes>& words);

// Of a text as people type it, with any of Unicode's spaces.
std::vector<WordBytes> find_words(std::string_view text);

}  // namespace rnnt::text
