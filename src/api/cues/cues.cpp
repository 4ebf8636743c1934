// The entry points that write timed text.
#include "text/cues.h"

#include "api/guard.h"
#include "api/text/arguments.h"
#include "rnnt_cues.h"
#include "text/characters.h"
#include "text/cue_text.h"

using namespace rnnt;
using namespace rnnt::api;

namespace {

constexpr double kLatestSecond = 1e9;
constexpr int64_t kMostCues = INT32_MAX;

std::vector<std::string_view> read_utf8(const char* name, const char* bytes, const int64_t* offsets,
                                        int64_t count) {
  std::vector<std::string_view> strings = read_strings(name, bytes, offsets, count, kLongestText);
  for (size_t i = 0; i < strings.size(); ++i) {
    if (!text::is_utf8(strings[i])) fail(RNNT_INVALID_ARGUMENT, "string %zu of %s is not UTF-8", i, name);
  }
  return strings;
}

// The cues from `first` up to `end`.
std::vector<text::Cue> with_times(const std::vector<std::string_view>& texts, const double* times,
                                  int64_t first, int64_t end) {
  require_array("times", times, end);
  std::vector<text::Cue> cues;
  for (int64_t i = first; i < end; ++i) {
    const text::Cue cue{texts[i], times[2 * i], times[2 * i + 1], {}};
    if (!(cue.start >= 0 && cue.end >= cue.start && cue.end <= kLatestSecond)) {
      fail(RNNT_INVALID_ARGUMENT,
           "cue %" PRId64 " lasts from %g to %g seconds; those must be in order, and in [0, %g]", i,
           cue.start, cue.end, kLatestSecond);
    }
    if (!cues.empty() && cue.start < cues.back().start) {
      fail(RNNT_INVALID_ARGUMENT, "cue %" PRId64 " starts at %g seconds, before the one before it, at %g", i,
           cue.start, cues.back().start);
    }
    cues.push_back(cue);
  }
  return cues;
}

std::vector<text::Cue> read_cues(const char* texts, const int64_t* offsets, const double* times,
                                 int64_t cues) {
  require_range("cues", cues, 0, kMostCues);
  return with_times(read_utf8("texts", texts, offsets, cues), times, 0, cues);
}

std::string_view read_recording(const char* recording, int64_t bytes) {
  require_range("recording_bytes", bytes, 0, 1024);
  const std::string_view name = read_text("recording", recording, bytes);
  if (!text::is_utf8(name)) fail(RNNT_INVALID_ARGUMENT, "recording is not UTF-8");
  const std::string field = text::ctm_field(name);
  if (field.empty() || field.compare(0, 2, ";;") == 0) {
    fail(RNNT_INVALID_ARGUMENT, "recording is blank, or begins with \";;\" as CTM's comments do");
  }
  return name;
}

void deliver(const std::string& content, char* file, int64_t capacity, int64_t* file_bytes) {
  require_array("file_bytes", file_bytes, 1);
  *file_bytes = copy_out(content, file, capacity);
}

}  // namespace

RNNT_EXPORT rnnt_status rnnt_cues_to_srt(const char* texts, const int64_t* offsets, const double* times,
                                         int64_t cues, char* file, int64_t capacity, int64_t* file_bytes) {
  return guarded(
      [&] { deliver(text::to_srt(read_cues(texts, offsets, times, cues)), file, capacity, file_bytes); });
}

RNNT_EXPORT rnnt_status rnnt_cues_to_webvtt(const char* texts, const int64_t* offsets, const double* times,
                                            int64_t cues, char* file, int64_t capacity, int64_t* file_bytes) {
  return guarded(
      [&] { deliver(text::to_webvtt(read_cues(texts, offsets, times, cues)), file, capacity, file_bytes); });
}

RNNT_EXPORT rnnt_status rnnt_cues_to_ctm(const char* texts, const int64_t* offsets, const double* times,
                                         const double* confidences, int64_t cues, const char* recording,
                                         int64_t recording_bytes, int32_t channel, char* file,
                                         int64_t capacity, int64_t* file_bytes) {
  return guarded([&] {
    std::vector<text::Cue> words = read_cues(texts, offsets, times, cues);
    require_array("confidences", confidences, 0);
    for (int64_t i = 0; confidences != nullptr && i < cues; ++i) {
      require_real_range("a confidence", confidences[i], 0, 1);
      words[i].confidence = confidences[i];
    }
    require_range("channel", channel, 0, INT32_MAX);
    deliver(text::to_ctm(words, read_recording(recording, recording_bytes), channel), file, capacity,
            file_bytes);
  });
}

RNNT_EXPORT rnnt_status rnnt_cues_to_textgrid(const char* texts, const int64_t* offsets, const double* times,
                                              const int64_t* tier_offsets, const char* names,
                                              const int64_t* name_offsets, int64_t tiers, double duration,
                                              char* file, int64_t capacity, int64_t* file_bytes) {
  return guarded([&] {
    require_range("tiers", tiers, 1, kMostCues);
    require_real_range("duration", duration, 0, kLatestSecond);
    require_array("tier_offsets", tier_offsets, 1);
    require_range("tier_offsets[0]", tier_offsets[0], 0, 0);
    for (int64_t i = 1; i <= tiers; ++i)
      require_range("a tier's offset", tier_offsets[i], tier_offsets[i - 1], kMostCues);
    require_array("name_offsets", name_offsets, 1);
    const std::vector<std::string_view> tier_names = read_utf8("names", names, name_offsets, tiers);
    const std::vector<std::string_view> strings = read_utf8("texts", texts, offsets, tier_offsets[tiers]);
    std::vector<text::Tier> grid(tiers);
    for (int64_t i = 0; i < tiers; ++i)
      grid[i] = {tier_names[i], with_times(strings, times, tier_offsets[i], tier_offsets[i + 1])};
    deliver(text::to_textgrid(grid, duration), file, capacity, file_bytes);
  });
}
