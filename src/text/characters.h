// UTF-8, and the white space of ASCII.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rnnt::text {

inline bool is_space(char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

// Calls visit(field) for each run of bytes between white space.
template <class Visit>
void for_each_field(std::string_view text, const Visit& visit) {
  for (size_t begin = 0, end = 0; begin < text.size(); begin = end + 1) {
    for (end = begin; end < text.size() && !is_space(text[end]);) ++end;
    if (end > begin) visit(text.substr(begin, end - begin));
  }
}

inline bool is_ascii(std::string_view text) {
  int bits = 0;
  for (const char byte : text) bits |= byte;
  return (bits & 0x80) == 0;
}

// A byte that is no part of a character is kept as a surrogate, as Python's surrogateescape keeps it.
inline int stray_byte(char byte) { return 0xdc00 | static_cast<unsigned char>(byte); }
inline bool is_stray_byte(int character) { return character >= 0xdc80 && character <= 0xdcff; }

// Puts characters together from UTF-8 that arrives a byte at a time, as it does from byte tokens.
class CharacterReader {
 public:
  static constexpr int kIncomplete = -1;

  // The character that this byte completes. A character that breaks off is dropped.
  int read(char byte) {
    const int bits = static_cast<unsigned char>(byte);
    if (missing_ > 0 && (bits & 0xc0) == 0x80) {
      partial_ = partial_ << 6 | (bits & 0x3f);
      return --missing_ > 0 ? kIncomplete : partial_;
    }
    missing_ = bits >= 0xf8 ? 0 : bits >= 0xf0 ? 3 : bits >= 0xe0 ? 2 : bits >= 0xc0 ? 1 : 0;
    partial_ = bits & (0x3f >> missing_);
    return missing_ > 0 ? kIncomplete : bits < 0x80 ? bits : stray_byte(byte);
  }

  bool is_within_character() const { return missing_ > 0; }

 private:
  int partial_ = 0;
  int missing_ = 0;
};

struct Character {
  int code;
  std::string_view bytes;
};

// Of a text that is not empty.
Character first_character(std::string_view text);
Character last_character(std::string_view text);

// Calls visit(character, its bytes).
template <class Visit>
void for_each_character(std::string_view text, const Visit& visit) {
  while (!text.empty()) {
    const Character first = first_character(text);
    visit(first.code, first.bytes);
    text.remove_prefix(first.bytes.size());
  }
}

template <class Predicate>
bool any_character(std::string_view text, const Predicate& holds) {
  bool found = false;
  for_each_character(text,
                     [&](int character, std::string_view /*bytes*/) { found = found || holds(character); });
  return found;
}

inline bool is_utf8(std::string_view text) { return is_ascii(text) || !any_character(text, is_stray_byte); }

inline bool is_among(std::u32string_view characters, int character) {
  return characters.find(static_cast<char32_t>(character)) != std::u32string_view::npos;
}

std::string to_utf8(int character);
std::string to_utf8(std::u32string_view characters);
std::u32string to_characters(std::string_view text);

// Enough of a user's text to recognise it in a message, in quotation marks, and with nothing that a terminal
// would act on.
std::string quoted(std::string_view text, char mark = '"');

// Fails if these words of `whose` are in another encoding. A few stray bytes, as in text from the web, pass.
void require_utf8(const char* whose, const std::vector<std::string_view>& words);

}  // namespace rnnt::text
