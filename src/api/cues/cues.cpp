// The entry points that write timed text.
#include "text/cues.h"

#include "api/guard.h"
#include "api/text/arguments.h"
#include "rnnt_cues.h"
#include "text/characters.h"
#include "text/cue_layout.h"
#include "text/cue_text.h"
#include "text/unicode.h"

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

text::Passage read_passage(std::string_view typed, const int64_t* places, const double* times, int64_t first,
                           int64_t end) {
  std::vector<std::string_view> words;
  text::Passage passage{typed, {}};
  for (int64_t i = first; i < end; ++i) {
    const auto size = static_cast<int64_t>(typed.size());
    require_range("a word's first byte", places[2 * i], i > first ? places[2 * i - 1] : 0, size - 1);
    require_range("a word's end", places[2 * i + 1], places[2 * i] + 1, size);
    passage.words.push_back({{static_cast<size_t>(places[2 * i]), static_cast<size_t>(places[2 * i + 1])},
                             times[2 * i],
                             times[2 * i + 1]});
    words.push_back(passage.words.back().bytes.in(typed));
    if (!text::is_utf8(words.back()))
      fail(RNNT_INVALID_ARGUMENT, "word %" PRId64 " cuts a character in two", i);
  }
  if (end > first) with_times(words, times + 2 * first, 0, end - first);
  return passage;
}

}  // namespace

RNNT_EXPORT rnnt_status rnnt_cues_lay_out(const char* texts, const int64_t* offsets, int64_t passages,
                                          const int64_t* word_offsets, const int64_t* word_places,
                                          const double* word_times, const rnnt_cue_layout* layout,
                                          char* cue_texts, int64_t* cue_offsets, double* cue_times,
                                          int64_t* cues) {
  return guarded([&] {
    const rnnt_cue_layout own =
        layout != nullptr ? read_struct("layout", layout)
                          : rnnt_cue_layout{0, RNNT_LINE_WIDTH, RNNT_SHORTEST_CUE, RNNT_LONGEST_CUE};
    require_range("line_width", own.line_width, 0, INT32_MAX);
    require_real_range("longest", own.longest, 1e-3, kInfinity);
    require_real_range("shortest", own.shortest, 0, min(own.longest, kLatestSecond));
    require_range("passages", passages, 0, kMostCues);
    const std::vector<std::string_view> strings = read_utf8("texts", texts, offsets, passages);
    require_array("word_offsets", word_offsets, 1);
    for (int64_t i = 0; i <= passages; ++i)
      require_range("a passage's offset", word_offsets[i], i > 0 ? word_offsets[i - 1] : 0,
                    i > 0 ? kMostCues : 0);
    const int64_t words = word_offsets[passages];
    require_array("word_places", word_places, words);
    require_array("word_times", word_times, words);
    require_array("cue_texts", cue_texts, words);
    require_array("cue_offsets", cue_offsets, 1);
    require_array("cue_times", cue_times, words);
    require_array("cues", cues, 1);
    std::vector<text::Passage> read;
    read.reserve(passages);
    for (int64_t i = 0; i < passages; ++i)
      read.push_back(read_passage(strings[i], word_places, word_times, word_offsets[i], word_offsets[i + 1]));

    const std::vector<text::Subtitle> subtitles = text::lay_out(read, own);
    *cues = static_cast<int64_t>(subtitles.size());
    cue_offsets[0] = 0;
    for (int64_t i = 0; i < *cues; ++i) {
      const text::Subtitle& cue = subtitles[i];
      cue_offsets[i + 1] =
          std::copy(cue.text.begin(), cue.text.end(), cue_texts + cue_offsets[i]) - cue_texts;
      cue_times[2 * i] = cue.start;
      cue_times[2 * i + 1] = cue.end;
    }
  });
}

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
    const bool is_letter = channel < 0 && channel > -128 && text::is_ascii_letter(-channel);
    if (!is_letter) require_range("channel", channel, 0, INT32_MAX);
    const std::string name = is_letter ? text::to_utf8(-channel) : std::to_string(channel);
    deliver(text::to_ctm(words, read_recording(recording, recording_bytes), name), file, capacity,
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
