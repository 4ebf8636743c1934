// Makes a user's text safe for each format of cues. The text is valid UTF-8.
#pragma once

#include <string>
#include <string_view>

namespace rnnt::text {

// The lines that are not blank, trimmed, with `line_end` between them. Control characters become
// spaces.
std::string tidy_lines(std::string_view text, char line_end);

// Each result is empty if the text is blank.
std::string srt_text(std::string_view text);
std::string webvtt_text(std::string_view text);
std::string ctm_field(std::string_view text);

// Quotes a text that has been through tidy_lines.
std::string praat_string(std::string_view text);

}  // namespace rnnt::text
