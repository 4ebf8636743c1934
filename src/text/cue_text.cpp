#include "text/cue_text.h"

#include <algorithm>

#include "text/characters.h"

namespace rnnt::text {
namespace {

constexpr std::string_view kWordJoiner = "\xe2\x81\xa0";        // U+2060
constexpr std::string_view kWideOpeningBrace = "\xef\xbd\x9b";  // U+FF5B
constexpr std::string_view kWideClosingBrace = "\xef\xbd\x9d";  // U+FF5D

// These three follow Unicode, as readers in Python and Java do.
bool is_control(int character) { return character < 0x20 || (character >= 0x7f && character < 0xa0); }

bool is_line_end(int character) {
  return (character >= '\n' && character <= '\r') || character == 0x85 || character == 0x2028 ||
         character == 0x2029;
}

bool is_blank(int character) {
  constexpr std::u32string_view kSpaces = U" \u00a0\u1680\u202f\u205f\u3000\ufeff";
  return is_control(character) || (character >= 0x2000 && character <= 0x200a) ||
         kSpaces.find(static_cast<char32_t>(character)) != std::u32string_view::npos;
}

bool is_letter(char byte) { return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z'; }

// Lenient SRT readers take a line that is only a number for the start of the next cue, even with no blank
// line before it.
bool begins_with_cue_number(std::string_view lines) {
  const size_t after = lines.find_first_not_of("-.0123456789");
  return after != std::string_view::npos && lines[after] == '\n';
}

}  // namespace

std::string tidy_lines(std::string_view text, char line_end) {
  std::string tidy;
  std::string gap;  // the spaces since the last visible character
  bool has_line_ended = false;
  for_each_character(text, [&](int character, std::string_view bytes) {
    if (is_line_end(character)) {
      has_line_ended = true;
    } else if (is_blank(character)) {
      gap += is_control(character) ? " " : bytes;
    } else {
      if (!tidy.empty()) tidy += has_line_ended ? std::string(1, line_end) : gap;
      tidy += bytes;
      gap.clear();
      has_line_ended = false;
    }
  });
  return tidy;
}

std::string srt_text(std::string_view text) {
  const std::string tidy = tidy_lines(text, '\n');
  const auto last = [&](char byte) { return tidy.find(byte) == std::string::npos ? 0 : tidy.rfind(byte); };
  const size_t last_angle = last('>');
  const size_t last_semicolon = last(';');
  const size_t last_brace = last('}');
  const size_t first_brace = tidy.find('{');
  std::string safe;
  for (size_t at = 0; at < tidy.size(); ++at) {
    const char byte = tidy[at];
    const char next = tidy[at + 1];
    if (byte == '{' && at < last_brace) {
      safe += kWideOpeningBrace;
    } else if (byte == '}' && at > first_brace) {
      safe += kWideClosingBrace;
    } else {
      safe += byte;
    }
    const bool is_in_arrow = at > 0 && tidy.compare(at - 1, 3, "-->") == 0;
    const bool begins_tag = byte == '<' && at < last_angle;
    const bool begins_entity = byte == '&' && (is_letter(next) || next == '#') && at < last_semicolon;
    const bool begins_escape = byte == '\\' && (next == 'N' || next == 'n' || next == 'h');
    const bool begins_cue = byte == '\n' && begins_with_cue_number(std::string_view(tidy).substr(at + 1));
    if (is_in_arrow || begins_tag || begins_entity || begins_escape || begins_cue) safe += kWordJoiner;
  }
  return safe;
}

std::string webvtt_text(std::string_view text) {
  std::string safe;
  for (const char byte : tidy_lines(text, '\n')) {
    safe += byte == '&' ? "&amp;" : byte == '<' ? "&lt;" : byte == '>' ? "&gt;" : std::string_view(&byte, 1);
  }
  return safe;
}

std::string ctm_field(std::string_view text) {
  std::string field;
  for_each_character(tidy_lines(text, ' '), [&](int character, std::string_view bytes) {
    field += is_blank(character) ? "_" : bytes;
  });
  return field;
}

std::string praat_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char byte : text) quoted.append(byte == '"' ? 2 : 1, byte);
  return quoted + '"';
}

}  // namespace rnnt::text
