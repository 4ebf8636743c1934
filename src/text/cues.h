// Timed text in the formats of rnnt_cues.h, which says what becomes of awkward text.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rnnt::text {

struct Cue {
  std::string_view text;  // valid UTF-8
  double start;
  double end;
  std::optional<double> confidence;
};

struct Tier {
  std::string_view name;
  std::vector<Cue> cues;
};

std::string to_srt(const std::vector<Cue>& cues);
std::string to_webvtt(const std::vector<Cue>& cues);
std::string to_ctm(const std::vector<Cue>& cues, std::string_view recording, std::string_view channel);
std::string to_textgrid(const std::vector<Tier>& tiers, double duration);

}  // namespace rnnt::text
