// The little that the library knows of Unicode: where words end. Case and accents belong to the bindings.
#pragma once

#include <string>
#include <string_view>

namespace rnnt::text {

inline bool is_space(char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

// Calls visit(word) for each run of bytes between white space.
template <class Visit>
void for_each_word(std::string_view text, const Visit& visit) {
  for (size_t begin = 0, end = 0; begin < text.size(); begin = end + 1) {
    for (end = begin; end < text.size() && !is_space(text[end]);) ++end;
    if (end > begin) visit(text.substr(begin, end - begin));
  }
}

// Marks that stand beside words. Apostrophes and hyphens are parts of words.
inline bool is_ascii_punctuation(char byte) {
  return byte <= '?' && std::string_view(".,;:!?\"()").find(byte) != std::string_view::npos;
}

// Whether the character is of a script that is written without spaces.
inline bool is_unspaced(int character) {
  const auto within = [=](int first, int last) { return character >= first && character <= last; };
  return within(0x0e00, 0x0eff) ||                                                      // Thai and Lao
         within(0x3040, 0x30ff) ||                                                      // kana
         within(0x3400, 0x9fff) || within(0xf900, 0xfaff) || within(0x20000, 0x323af);  // ideographs
}

// Puts characters together from UTF-8 that arrives a byte at a time, as it does from byte tokens.
class CharacterReader {
 public:
  static constexpr int kIncomplete = -1;

  // The character that this byte completes. A stray byte stands for itself.
  int read(char byte) {
    const int bits = static_cast<unsigned char>(byte);
    if (missing_ > 0 && (bits & 0xc0) == 0x80) {
      partial_ = partial_ << 6 | (bits & 0x3f);
      return --missing_ > 0 ? kIncomplete : partial_;
    }
    missing_ = bits >= 0xf0 ? 3 : bits >= 0xe0 ? 2 : bits >= 0xc0 ? 1 : 0;
    partial_ = bits & (0x3f >> missing_);
    return missing_ > 0 ? kIncomplete : bits;
  }

 private:
  int partial_ = 0;
  int missing_ = 0;
};

inline std::string to_utf8(int character) {
  if (character < 0x80) return {static_cast<char>(character)};
  const int more = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
  std::string bytes{static_cast<char>(0xff80 >> more | character >> 6 * more)};
  for (int i = more - 1; i >= 0; --i) bytes += static_cast<char>(0x80 | (character >> 6 * i & 0x3f));
  return bytes;
}

// Calls visit(character, its bytes).
template <class Visit>
void for_each_character(std::string_view text, const Visit& visit) {
  CharacterReader reader;
  for (size_t begin = 0, at = 0; at < text.size(); ++at) {
    const int character = reader.read(text[at]);
    if (character == CharacterReader::kIncomplete) continue;
    visit(character, text.substr(begin, at + 1 - begin));
    begin = at + 1;
  }
}

}  // namespace rnnt::text
