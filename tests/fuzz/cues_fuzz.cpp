// Any text and times through each writer. Whatever the text, a file keeps its format's structure.
#include <string_view>

#include "draw.h"
#include "rnnt_cues.h"
#include "rnnt_text.h"

using namespace fuzz;

namespace {

struct Texts {
  std::string bytes;
  std::vector<int64_t> offsets{0};

  Texts(Draw& draw, int64_t count) {
    for (int64_t i = 0; i < count; ++i) {
      for (int parts = draw.below(8); parts > 0; --parts) {
        bytes += draw.one_in(64)
                     ? std::string(1, static_cast<char>(draw.below(256)))
                     : draw.among({"a",  " ", "\n", "\r", "-", "-->", "<", ">", "&",      ";",      "{", "}",
                                   "\\", "N", "\"", ".",  "(", "ょ",  "เ", "é", "\u2028", "\u00a0", "😀"});
      }
      // So that no cue is left out, and the cues of a file can be counted.
      bytes += 'z';
      offsets.push_back(static_cast<int64_t>(bytes.size()));
    }
  }
};

int64_t count_of(std::string_view part, std::string_view file) {
  int64_t count = 0;
  for (size_t at = 0; (at = file.find(part, at)) != std::string_view::npos; ++at) ++count;
  return count;
}

void lay_out(Draw& draw, const Texts& texts, int64_t passages) {
  std::vector<int64_t> word_offsets{0};
  std::vector<int64_t> places;
  std::vector<double> times;
  double now = 0;
  for (int64_t p = 0; p < passages; ++p) {
    const int64_t size = texts.offsets[p + 1] - texts.offsets[p];
    std::vector<int64_t> found(2 * size);
    int64_t words = 0;
    rnnt_find_words(texts.bytes.data() + texts.offsets[p], size, found.data(), size, &words);
    for (int64_t i = 0; i < words; ++i, now += draw.real()) {
      if (draw.one_in(4)) continue;
      places.insert(places.end(), {found[2 * i], found[2 * i + 1] - (draw.one_in(64) ? 1 : 0)});
      times.insert(times.end(), {now, now + draw.real()});
    }
    word_offsets.push_back(static_cast<int64_t>(times.size() / 2));
  }
  const rnnt_cue_layout layout{sizeof layout, draw.integer(0, 9), draw.real(), 1 + draw.real()};
  Buffer cue_texts(texts.bytes.size() + word_offsets.back());
  std::vector<int64_t> cue_offsets(word_offsets.back() + 1);
  std::vector<double> cue_times(times.size());
  int64_t cues = 0;
  if (!succeeded(rnnt_cues_lay_out(texts.bytes.data(), texts.offsets.data(), passages, word_offsets.data(),
                                   places.data(), times.data(), &layout, cue_texts.data(), cue_offsets.data(),
                                   cue_times.data(), &cues)))
    return;
  require(std::is_sorted(cue_times.begin(), cue_times.begin() + 2 * cues), "cues do not overlap");
}

}  // namespace

FUZZ(bytes, size) {
  Draw draw(bytes, size);
  const int64_t cues = draw.below(6);
  const Texts texts(draw, cues);
  const Texts names(draw, 2);
  lay_out(draw, texts, cues);
  std::vector<double> times;
  std::vector<double> confidences;
  double now = 0;
  for (int64_t i = 0; i < cues; ++i) {
    now += draw.real();
    times.insert(times.end(), {now, now + draw.real()});
    confidences.push_back(draw.real());
  }
  const std::vector<int64_t> tier_offsets{0, draw.integer<int64_t>(0, cues), cues};
  const double duration = draw.real();
  const int32_t channel = draw.integer(0, 2);
  enum Format { kSrt, kWebVtt, kCtm, kTextGrid };
  const Format format = draw.among({kSrt, kWebVtt, kCtm, kTextGrid});

  Buffer exact_texts(std::vector<char>(texts.bytes.begin(), texts.bytes.end()));
  int64_t needed = 0;
  const auto write = [&](char* file, int64_t capacity) {
    const auto call = [&](auto function, auto... details) {
      return function(exact_texts.data(), texts.offsets.data(), times.data(), details..., file, capacity,
                      &needed);
    };
    if (format == kSrt) return call(rnnt_cues_to_srt, cues);
    if (format == kWebVtt) return call(rnnt_cues_to_webvtt, cues);
    if (format == kCtm)
      return call(rnnt_cues_to_ctm, confidences.data(), cues, names.bytes.data(), names.offsets[1], channel);
    return call(rnnt_cues_to_textgrid, tier_offsets.data(), names.bytes.data(), names.offsets.data(), 2,
                duration);
  };
  if (!succeeded(write(nullptr, 0))) return 0;
  Buffer buffer(needed);
  if (!succeeded(write(buffer.data(), static_cast<int64_t>(draw.claimed(needed))), {&buffer})) return 0;

  const std::string_view file(buffer.data(), buffer.size());
  require(count_of("\r", file) + count_of("\u2028", file) == 0, "lines end in LF");
  if (format == kSrt || format == kWebVtt) {
    require(count_of("-->", file) == cues, "only times have arrows");
    require(count_of("\n\n", file) == cues + (format == kWebVtt ? 1 : 0), "only a cue's end is a blank line");
  }
  if (format == kWebVtt) require(count_of("<", file) == 0, "no tag begins");
  if (format == kCtm) {
    require(count_of("\n", file) == cues && count_of(" ", file) == 5 * cues, "a cue is a line of six fields");
  }
  if (format == kTextGrid) {
    require(count_of("\"", file) % 2 == 0, "strings are closed");
    require(count_of("\n", file) == 20 + 4 * count_of("intervals [", file), "an interval is four lines");
  }
  return 0;
}
