#include "align/segment_path.h"

#include <cstdlib>

#include "core/platform.h"

namespace rnnt::align {
namespace {

class SpanMeasurer {
 public:
  SpanMeasurer(const SegmentProblem& problem, const std::vector<PathFrame>& path, SegmentAlignment& alignment)
      : problem_(problem), path_(path), words_(alignment.words), segments_(alignment.segments) {}

  void run() {
    place_words();
    const int pause = shortest_pause();
    for (int s = 0; s < problem_.segments; ++s) trim_wildcards(s, pause);
    respan_words();
    for (int s = 0; s < problem_.segments; ++s) segments_[s] = span_of_words(s);
    for (int s = 0; s < problem_.segments; ++s) {
      if (segments_[s].is_spoken()) widen_wildcards(s, pause);
    }
    for (int s = 0; s < problem_.segments; ++s) {
      segments_[s] = span_of_words(s);
      // A segment of wildcards alone takes their confidence.
      segments_[s].confidence = confidence_in(segments_[s], labels_in(s) == 0);
    }
    for (int word = 0; word < problem_.words(); ++word) {
      words_[word].confidence = confidence_in(words_[word], problem_.is_wildcard(word));
    }
  }

 private:
  static constexpr int kNoWord = PathFrame::kNoWord;
  // The longest that a wildcard at a segment's edge can be, in multiples of shortest_pause(). That is enough
  // for a long number.
  static constexpr int64_t kLongestWildcard = 8;

  int frames() const { return static_cast<int>(path_.size()); }
  bool is_in_wildcard(int t) const { return owners_[t] != kNoWord && problem_.is_wildcard(owners_[t]); }

  int64_t labels_in(int segment) const {
    return problem_.word_offsets[problem_.segment_offsets[segment + 1]] -
           problem_.word_offsets[problem_.segment_offsets[segment]];
  }

  void give(int t, int word) {
    Span& span = words_[word];
    span = {span.is_spoken() ? min(span.start, t) : t, max(span.end, t + 1)};
    owners_[t] = word;
  }

  void place_words() {
    for (int t = 0; t < frames(); ++t) {
      const PathFrame& frame = path_[t];
      if (frame.word != kNoWord && !(frame.is_quiet && problem_.is_wildcard(frame.word))) give(t, frame.word);
    }
  }

  void respan_words() {
    words_.assign(words_.size(), {});
    for (int t = 0; t < frames(); ++t) {
      if (owners_[t] != kNoWord) give(t, owners_[t]);
    }
  }

  Span span_of_words(int segment) const {
    Span span;
    for (int64_t word = problem_.segment_offsets[segment]; word < problem_.segment_offsets[segment + 1];
         ++word) {
      if (words_[word].is_spoken())
        span = {span.is_spoken() ? span.start : words_[word].start, words_[word].end};
    }
    return span;
  }

  // The length of a frame is not known here, so a pause is measured by the pace of the speech.
  int shortest_pause() const {
    constexpr int kLabelsPerPause = 6;
    int64_t frames = 0;
    int64_t labels = 0;
    for (int word = 0; word < problem_.words(); ++word) {
      if (!words_[word].is_spoken() || problem_.is_wildcard(word)) continue;
      frames += words_[word].end - words_[word].start;
      labels += problem_.word_offsets[word + 1] - problem_.word_offsets[word];
    }
    constexpr int64_t kWithoutLabels = 12;
    return static_cast<int>(
        min<int64_t>(labels > 0 ? kLabelsPerPause * frames / labels : kWithoutLabels, this->frames()));
  }

  // Silence costs a path nothing, so a wildcard that nobody read out can land on speech far from its segment.
  // The wildcards at a segment's edges therefore lose the frames beyond a long pause, or too far from a spelt
  // word.
  void trim_wildcards(int segment, int pause) {
    const Span whole = span_of_words(segment);
    if (!whole.is_spoken() || labels_in(segment) == 0) return;
    const auto first = static_cast<int>(problem_.segment_offsets[segment]);
    const auto last = static_cast<int>(problem_.segment_offsets[segment + 1]) - 1;
    for (const auto& [outermost, direction] : {std::pair{first, -1}, {last, 1}}) {
      int spelt = outermost;
      while (problem_.is_wildcard(spelt)) spelt -= direction;
      const int from = direction < 0 ? words_[spelt].start - 1 : words_[spelt].end;
      const int64_t reach = kLongestWildcard * pause * std::abs(spelt - outermost);
      bool is_cut_off = false;
      for (int t = from, quiet = 0; t >= whole.start && t < whole.end; t += direction) {
        quiet = path_[t].is_quiet ? quiet + 1 : 0;
        is_cut_off = is_cut_off || quiet / 2 >= pause || std::abs(t - from) >= reach;
        if (is_cut_off) owners_[t] = kNoWord;
      }
    }
  }

  // A wildcard and a filler score speech alike, so the path may give a wildcard at a segment's edge only one
  // frame. This gives the wildcard the neighbouring speech, up to a pause.
  void widen_wildcards(int segment, int pause) {
    const Span span = segments_[segment];
    for (const auto& [edge, direction] : {std::pair{span.start, -1}, {span.end - 1, 1}}) {
      if (!is_in_wildcard(edge)) continue;
      int quiet = 0;
      for (int t = edge + direction; is_within(t, 0, frames()) && quiet < pause; t += direction) {
        const Span& word = words_[owners_[edge]];
        if (owners_[t] != kNoWord || word.end - word.start >= kLongestWildcard * pause) break;
        quiet = path_[t].is_quiet ? quiet + 1 : 0;
        if (quiet == 0) give(t, owners_[edge]);
      }
    }
  }

  double confidence_in(const Span& span, bool of_wildcards) const {
    double sum = 0;
    int count = 0;
    for (int t = span.start; t < span.end; ++t) {
      if (is_in_wildcard(t) != of_wildcards || (owners_[t] == kNoWord && path_[t].is_quiet)) continue;
      sum += of_wildcards ? path_[t].best_probability : path_[t].probability;
      ++count;
    }
    return count > 0 ? sum / count : 0;
  }

  const SegmentProblem& problem_;
  const std::vector<PathFrame>& path_;
  std::vector<Span>& words_;
  std::vector<Span>& segments_;
  std::vector<int> owners_ =
      std::vector<int>(path_.size(), kNoWord);  // the word that each frame was given to
};

}  // namespace

void measure_spans(const SegmentProblem& problem, const std::vector<PathFrame>& path,
                   SegmentAlignment& alignment) {
  SpanMeasurer(problem, path, alignment).run();
}

}  // namespace rnnt::align
