#include "align/wildcards.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace rnnt::align {
namespace {

struct HeardWord {
  int start;
  int end;
  int letters;
};

// Of heard words or of wildcards.
struct Range {
  int first;
  int end;

  int size() const { return end - first; }
};

// The frames between two spelt words, or an end of the recording.
class Gap {
 public:
  Gap(const Graph& graph, int pause, std::vector<PathFrame>& frames, int begin, int end)
      : graph_(graph), pause_(pause), frames_(frames), begin_(begin), end_(end) {
    for (int t = begin; t < end; ++t) {
      const int unit = std::exchange(frames[t].unit, kNone);
      if (unit != kNone && (wildcards_.empty() || wildcards_.back() != unit)) wildcards_.push_back(unit);
      if (frames[t].is_quiet) continue;
      if (heard_.empty() || frames[t].starts_word || t - heard_.back().end >= pause)
        heard_.push_back({t, t, 0});
      heard_.back() = {heard_.back().start, t + 1, heard_.back().letters + frames[t].letters};
    }
  }

  void share_out() {
    std::vector<Range> segments;
    for (int i = 0; i < static_cast<int>(wildcards_.size()); ++i) {
      if (i == 0 || segment_of(i) != segment_of(i - 1)) segments.push_back({i, i});
      ++segments.back().end;
    }
    if (segments.empty()) return;
    const auto count = static_cast<int>(segments.size());
    const bool joins_before = segment_at(begin_ - 1) == segment_of(0);
    const bool joins_after = segment_at(end_) == segment_of(segments.back().first);
    // A wildcard beside its segment may not have been read, so the pause may lie at the gap's very edge.
    const int words = static_cast<int>(heard_.size());
    const std::vector<Range> shares =
        cut_at_pauses({0, words}, count, {joins_before ? 0 : 1, words + (joins_after ? 1 : 0)});
    for (int s = 0; s < count; ++s) {
      const bool is_end = s == 0 && joins_before;
      const bool is_start = s == count - 1 && joins_after;
      const Range share = is_end && is_start   ? shares[s]
                          : is_end || is_start ? beside_segment(shares[s], segments[s], is_end)
                                               : whole_segment(shares[s], segments[s]);
      give(share, segments[s]);
    }
  }

 private:
  int segment_of(int wildcard) const { return graph_.units[wildcards_[wildcard]].segment; }
  int segment_at(int t) const {
    return is_within(t, 0, static_cast<int>(frames_.size())) ? graph_.units[frames_[t].unit].segment : kNone;
  }

  int pause_before(int word) const {
    return (word < static_cast<int>(heard_.size()) ? heard_[word].start : end_) -
           (word > 0 ? heard_[word - 1].end : begin_);
  }

  // Into `count` ranges, at the longest of the pauses before the words of `places`.
  std::vector<Range> cut_at_pauses(Range words, int count, Range places) const {
    std::vector<int> cuts(max(places.size(), 0));
    std::iota(cuts.begin(), cuts.end(), places.first);
    std::stable_sort(cuts.begin(), cuts.end(),
                     [&](int a, int b) { return pause_before(a) > pause_before(b); });
    cuts.resize(count - 1, words.end);
    std::sort(cuts.begin(), cuts.end());
    cuts.push_back(words.end);
    std::vector<Range> ranges;
    ranges.reserve(cuts.size());
    for (const int cut : cuts) ranges.push_back({std::exchange(words.first, cut), cut});
    return ranges;
  }

  int64_t typed_letters(Range wildcards) const {
    int64_t letters = 0;
    for (int i = wildcards.first; i < wildcards.end; ++i) letters += graph_.units[wildcards_[i]].letters;
    return letters;
  }

  // A digit takes at most as long as "seven hundred".
  int64_t most_letters(Range wildcards) const {
    constexpr int64_t kOfCharacter = 12;
    constexpr int64_t kOfUnknownWord = 32;
    const int64_t typed = typed_letters(wildcards);
    return typed > 0 ? kOfCharacter * typed - kOfCharacter / 3 : kOfUnknownWord * wildcards.size();
  }

  // The words next to the segment, up to a pause. A long number or code is read in groups, with pauses
  // between.
  Range beside_segment(Range words, Range wildcards, bool follows_it) const {
    const int longest_pause = (typed_letters(wildcards) > 3 ? 3 : 2) * pause_;
    int64_t left = most_letters(wildcards);
    int count = 0;
    for (; count < words.size(); ++count) {
      const int word = follows_it ? words.first + count : words.end - 1 - count;
      left -= heard_[word].letters;
      if (pause_before(follows_it ? word : word + 1) >= longest_pause || (left < 0 && count > 0)) break;
    }
    return follows_it ? Range{words.first, words.first + count} : Range{words.end - count, words.end};
  }

  // A segment of wildcards alone, such as a page's number, was spoken only if the speech is of its length.
  Range whole_segment(Range words, Range wildcards) const {
    constexpr int64_t kLettersOfAnyNumber = 6;
    int64_t letters = 0;
    for (int word = words.first; word < words.end; ++word) letters += heard_[word].letters;
    const int64_t fewest = min(typed_letters(wildcards) + 1, kLettersOfAnyNumber);
    const bool fits = letters >= fewest && letters <= most_letters(wildcards);
    return fits || !graph_.is_skippable[segment_of(wildcards.first)] ? words : Range{};
  }

  void give(Range words, Range wildcards) {
    const std::vector<Range> shares = cut_at_pauses(words, wildcards.size(), {words.first + 1, words.end});
    for (int i = 0; i < wildcards.size(); ++i) {
      if (shares[i].size() == 0) continue;
      for (int t = heard_[shares[i].first].start; t < heard_[shares[i].end - 1].end; ++t) {
        if (!frames_[t].is_quiet) frames_[t].unit = wildcards_[wildcards.first + i];
      }
    }
  }

  const Graph& graph_;
  const int pause_;
  std::vector<PathFrame>& frames_;
  const int begin_;
  const int end_;
  std::vector<int> wildcards_;
  std::vector<HeardWord> heard_;
};

}  // namespace

void place_wildcards(const Graph& graph, int pause, std::vector<PathFrame>& frames) {
  const auto count = static_cast<int>(frames.size());
  bool has_wildcard = false;
  for (int t = 0, begin = 0; t <= count; ++t) {
    if (t < count && (frames[t].unit == kNone || graph.units[frames[t].unit].is_wildcard)) {
      has_wildcard = has_wildcard || frames[t].unit != kNone;
      continue;
    }
    if (std::exchange(has_wildcard, false)) Gap(graph, pause, frames, begin, t).share_out();
    begin = t + 1;
  }
}

}  // namespace rnnt::align
