// What the library knows of Unicode's characters. It has its own tables, so that every language's binding,
// on every system, spells a text alike.
#pragma once

#include <string>
#include <string_view>

namespace rnnt::text {

// What a character is to speech.
enum Kind {
  kLetter,
  kAccent,     // a combining mark that takes no room
  kVowelSign,  // one that does, as in Indic scripts
  kDigit,
  kSymbol,  // read aloud, as "%" is
  // The rest are silent.
  kMark,
  kOpeningMark,
  kPicture,  // also a control character
  kFormat,   // invisible, as the soft hyphen is
  kSpace
};

inline bool is_ascii_letter(int character) { return (character | 0x20) >= 'a' && (character | 0x20) <= 'z'; }

Kind kind_in_table(int character);
inline Kind kind_of(int character) {
  return is_ascii_letter(character) ? kLetter : character == ' ' ? kSpace : kind_in_table(character);
}

inline bool is_combining(Kind kind) { return kind == kAccent || kind == kVowelSign; }
inline bool is_silent(Kind kind) { return kind >= kMark; }

// Each returns the character itself if it has no such form.
int small_letter(int character);
int capital(int character);
int without_stroke(int character);  // "o" for "ø"

// The normalisation forms of UAX #15: NFD, NFKD and NFC.
std::u32string decomposed(std::u32string_view text);
std::u32string decomposed_for_compatibility(std::u32string_view text);
std::u32string composed(std::u32string_view text);

}  // namespace rnnt::text
