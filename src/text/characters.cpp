#include "text/characters.h"

#include "core/failure.h"

namespace rnnt::text {
namespace {

bool continues_character(char byte) { return (byte & 0xc0) == 0x80; }

size_t bytes_of(int character) {
  return character < 0x80 ? 1 : character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;
}

}  // namespace

Character first_character(std::string_view text) {
  CharacterReader reader;
  int code = reader.read(text[0]);
  size_t size = 1;
  while (code == CharacterReader::kIncomplete && size < text.size() && continues_character(text[size]))
    code = reader.read(text[size++]);
  const bool is_scalar = code >= 0 && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
  if (is_scalar && size == bytes_of(code)) return {code, text.substr(0, size)};
  return {stray_byte(text[0]), text.substr(0, 1)};
}

Character last_character(std::string_view text) {
  size_t begin = text.size() - 1;
  while (begin > 0 && begin + 4 > text.size() && continues_character(text[begin])) --begin;
  const Character last = first_character(text.substr(begin));
  return begin + last.bytes.size() == text.size() ? last : first_character(text.substr(text.size() - 1));
}

std::string to_utf8(int character) {
  if (character < 0x80 || is_stray_byte(character)) return {static_cast<char>(character)};
  const int more = static_cast<int>(bytes_of(character)) - 1;
  std::string bytes{static_cast<char>(0xff80 >> more | character >> 6 * more)};
  for (int i = more - 1; i >= 0; --i) bytes += static_cast<char>(0x80 | (character >> 6 * i & 0x3f));
  return bytes;
}

std::string to_utf8(std::u32string_view characters) {
  std::string text;
  for (const char32_t character : characters) text += to_utf8(static_cast<int>(character));
  return text;
}

std::u32string to_characters(std::string_view text) {
  std::u32string characters;
  for_each_character(text, [&](int character, std::string_view /*bytes*/) {
    characters += static_cast<char32_t>(character);
  });
  return characters;
}

std::string quoted(std::string_view text, char mark) {
  constexpr size_t kLongest = 40;
  std::string shown(1, mark);
  for (size_t count = 0; count < kLongest && !text.empty(); ++count) {
    const Character next = first_character(text);
    const bool is_control = next.code < ' ' || (next.code >= 0x7f && next.code < 0xa0);
    shown += is_control || is_stray_byte(next.code) ? "?" : next.bytes;
    text.remove_prefix(next.bytes.size());
  }
  return shown + (text.empty() ? "" : "...") + mark;
}

void require_utf8(const char* whose, const std::vector<std::string_view>& words) {
  size_t valid = 0;
  std::vector<std::string_view> invalid;
  for (const std::string_view word : words) {
    if (is_ascii(word)) continue;
    if (is_utf8(word)) {
      ++valid;
    } else {
      invalid.push_back(word);
    }
  }
  if (invalid.size() <= valid) return;
  fail(RNNT_INVALID_ARGUMENT,
       "%s is not UTF-8 text, so words such as %s would never match; convert it from its encoding, such as "
       "Latin-1, with iconv",
       whose, quoted(invalid[0]).c_str());
}

}  // namespace rnnt::text
