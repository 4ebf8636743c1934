#include "align/segment_path.h"

#include "core/platform.h"

namespace rnnt::align {
namespace {

class Measurer {
 public:
  Measurer(const SegmentProblem& problem, const std::vector<PathFrame>& path, SegmentAlignment& alignment)
      : problem_(problem), path_(path), words_(alignment.words), segments_(alignment.segments) {}

  void run() {
    place_words();
    for (int s = 0; s < problem_.segments; ++s) segments_[s] = span_of_words(s);
    const int pause = shortest_pause();
    for (int s = 0; s < problem_.segments; ++s) {
      if (segments_[s].is_spoken()) widen_wildcards(s, pause);
    }
    for (int s = 0; s < problem_.segments; ++s) {
      segments_[s] = span_of_words(s);
      segments_[s].confidence = confidence_in(segments_[s], false);
      // Wildcards are all that some segments have.
      if (labels_in(s) == 0) segments_[s].confidence = confidence_in(segments_[s], true);
    }
    for (int word = 0; word < problem_.words(); ++word) {
      words_[word].confidence = confidence_in(words_[word], problem_.is_wildcard(word));
    }
  }

 private:
  static constexpr int kNoWord = PathFrame::kNoWord;

  int frames() const { return static_cast<int>(path_.size()); }
  bool is_in_wildcard(int t) const { return owners_[t] != kNoWord && problem_.is_wildcard(owners_[t]); }

  int64_t labels_in(int segment) const {
    return problem_.word_offsets[problem_.segment_offsets[segment + 1]] -
           problem_.word_offsets[problem_.segment_offsets[segment]];
  }

  void give(int t, int word) {
    Span& span = words_[word];
    span = {span.is_spoken() ? lesser(span.start, t) : t, greater(span.end, t + 1)};
    owners_[t] = word;
  }

  void place_words() {
    for (int t = 0; t < frames(); ++t) {
      const PathFrame& frame = path_[t];
      if (frame.word != kNoWord && !(frame.is_quiet && problem_.is_wildcard(frame.word))) give(t, frame.word);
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
    constexpr int kLabelsPerPause = 4;
    int64_t frames = 0;
    int64_t labels = 0;
    for (int s = 0; s < problem_.segments; ++s) {
      if (!segments_[s].is_spoken() || labels_in(s) == 0) continue;
      frames += segments_[s].end - segments_[s].start;
      labels += labels_in(s);
    }
    return static_cast<int>(
        lesser<int64_t>(labels > 0 ? kLabelsPerPause * frames / labels : 12, this->frames()));
  }

  // The path has no reason to give a wildcard more than a frame of the speech that the filler beside it could
  // take.
  void widen_wildcards(int segment, int pause) {
    const Span span = segments_[segment];
    for (const auto& [edge, direction] : {std::pair{span.start, -1}, {span.end - 1, 1}}) {
      if (!is_in_wildcard(edge)) continue;
      int quiet = 0;
      for (int t = edge + direction; is_within(t, 0, frames()) && quiet < pause; t += direction) {
        if (owners_[t] != kNoWord) break;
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
  Measurer(problem, path, alignment).run();
}

}  // namespace rnnt::align
