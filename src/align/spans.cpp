#include "align/spans.h"

#include <algorithm>

#include "align/wildcards.h"

namespace rnnt::align {
namespace {

void widen(Span& span, int t) { span = {span.is_spoken() ? span.start : t, t + 1}; }

// The length of a frame is not known here, so a pause is measured by the pace of the speech.
int shortest_pause(const std::vector<PathFrame>& frames) {
  constexpr double kLettersOfPause = 6;
  constexpr int kWithoutWords = 12;
  std::vector<double> paces;
  int start = kNone;
  int letters = 0;
  for (int t = 0; t < static_cast<int>(frames.size()); ++t) {
    if (frames[t].starts_word) {
      if (start != kNone) paces.push_back((t - start) / (letters + 1.0));
      start = t, letters = 0;
    }
    letters += frames[t].letters;
  }
  if (paces.empty()) return kWithoutWords;
  const auto middle = paces.begin() + static_cast<int64_t>(paces.size() - 1) / 2;
  std::nth_element(paces.begin(), middle, paces.end());
  return static_cast<int>(clamped(kLettersOfPause * *middle, 1.0, static_cast<double>(frames.size())));
}

// Missing and extra speech both lower it. A span of wildcards alone has the confidence of what was heard.
double confidence_in(const Span& span, const Graph& graph, const std::vector<PathFrame>& frames) {
  double sums[2] = {};
  int counts[2] = {};
  bool is_spelt = false;
  for (int t = span.start; t < span.end; ++t) {
    const PathFrame& frame = frames[t];
    if (frame.unit == kNone && frame.is_quiet) continue;
    const bool is_wildcard = frame.unit != kNone && graph.units[frame.unit].is_wildcard;
    is_spelt = is_spelt || (frame.unit != kNone && !is_wildcard);
    sums[is_wildcard ? 0 : 1] += is_wildcard ? frame.best_probability : frame.probability;
    ++counts[is_wildcard ? 0 : 1];
  }
  return sums[is_spelt ? 1 : 0] / max(counts[is_spelt ? 1 : 0], 1);
}

// A short segment may cost less to make up in a pause than to skip.
void drop_unheard(const Graph& graph, const std::vector<PathFrame>& frames, Alignment& alignment) {
  constexpr double kLeastConfidence = 0.01;
  const auto is_quiet = [](const PathFrame& frame) { return frame.is_quiet; };
  for (size_t s = 0; s < alignment.segments.size(); ++s) {
    Span& span = alignment.segments[s];
    if (graph.is_skippable[s] && span.is_spoken() && span.confidence < kLeastConfidence &&
        std::all_of(frames.begin() + span.start, frames.begin() + span.end, is_quiet))
      span = {};
  }
}

// A text and a recording that have little in common still share some phrases.
void drop_chance_matches(const Graph& graph, const std::vector<PathFrame>& frames, Alignment& alignment) {
  constexpr int kFewestUnspoken = 4;
  constexpr double kShareInCommon = 0.35;
  constexpr double kLettersOfSureRun = 64;
  constexpr double kConfidenceOfSureRun = 0.6;
  std::vector<Span>& segments = alignment.segments;
  std::vector<double> letters(segments.size());
  for (size_t u = 0; u < graph.units.size(); ++u) {
    const Unit& unit = graph.units[u];
    if (u == 0 || graph.units[u - 1].word != unit.word) letters[unit.segment] += unit.letters;
  }
  double typed = 0;
  double common = 0;
  double heard = 0;
  int unspoken = 0;
  for (size_t s = 0; s < segments.size(); ++s) {
    typed += letters[s];
    common += letters[s] * segments[s].confidence;
    unspoken += letters[s] > 0 && !segments[s].is_spoken() ? 1 : 0;
  }
  for (const PathFrame& frame : frames) heard += frame.letters;
  if (unspoken < kFewestUnspoken || common >= kShareInCommon * min(typed, heard)) return;

  for (size_t first = 0, end = 0; first < segments.size(); first = end + 1) {
    typed = common = 0;
    for (end = first; end < segments.size() && (segments[end].is_spoken() || letters[end] == 0); ++end) {
      typed += letters[end];
      common += letters[end] * segments[end].confidence;
    }
    if (common >= max(kLettersOfSureRun, kConfidenceOfSureRun * typed)) continue;
    for (size_t s = first; s < end; ++s) {
      if (graph.is_skippable[s]) segments[s] = {};
    }
  }
}

}  // namespace

void measure_spans(const Graph& graph, std::vector<PathFrame>& frames, Alignment& alignment) {
  place_wildcards(graph, shortest_pause(frames), frames);
  for (int t = 0; t < static_cast<int>(frames.size()); ++t) {
    if (frames[t].unit == kNone) continue;
    const Unit& unit = graph.units[frames[t].unit];
    widen(alignment.words[unit.word], t);
    widen(alignment.segments[unit.segment], t);
  }
  for (auto* spans : {&alignment.words, &alignment.segments}) {
    for (Span& span : *spans) span.confidence = confidence_in(span, graph, frames);
  }
}

void drop_doubtful_segments(const Graph& graph, const std::vector<PathFrame>& frames, Alignment& alignment) {
  drop_unheard(graph, frames, alignment);
  drop_chance_matches(graph, frames, alignment);
  for (const Unit& unit : graph.units) {
    if (!alignment.segments[unit.segment].is_spoken()) alignment.words[unit.word] = {};
  }
}

}  // namespace rnnt::align
