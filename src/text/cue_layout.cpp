#include "text/cue_layout.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/platform.h"
#include "text/line_breaks.h"
#include "text/marks.h"

namespace rnnt::text {
namespace {

constexpr double kLongestPause = 1.5;  // seconds, within a cue

// The cuts of least cost, found as a shortest path over the words.
class Cutter {
 public:
  Cutter(const Passage& passage, const rnnt_cue_layout& layout) : text_(passage.text), layout_(layout) {
    for (const SpokenWord& word : passage.words) {
      if (!trim_marks(word.bytes.in(text_)).empty()) words_.push_back(word);
    }
    if (words_.empty()) words_.push_back(passage.words[0]);
    breaks_.push_back({0, 0, false});
    for (int i = 1; i < count(); ++i)
      breaks_.push_back(break_between(text_, words_[i - 1].bytes, words_[i].bytes));
    breaks_.push_back({text_.size(), 0, false});
    edges_.push_back(0);
    for (int i = 0; i < count(); ++i) edges_.push_back(edges_.back() + width_of(text_of(i, i + 1)));
  }

  void append_to(std::vector<Subtitle>& subtitles) const {
    const std::vector<Cut> cuts = find_cuts();
    const size_t before = subtitles.size();
    for (int end = count(); end > 0; end = cuts[end].first) {
      const Cut& cut = cuts[end];
      Subtitle& own =
          subtitles.emplace_back(Subtitle{std::string(text_of(cut.first, end)), words_[cut.first].start, 0});
      for (int i = cut.first; i < end; ++i) own.end = max(own.end, words_[i].end);
      if (layout_.line_width == 0) continue;
      own.text = line(cut.first, cut.second_line);
      if (cut.second_line < end) own.text += '\n' + line(cut.second_line, end);
    }
    std::reverse(subtitles.begin() + static_cast<int64_t>(before), subtitles.end());
  }

 private:
  // The last cue of the best layout of the words up to some end.
  struct Cut {
    double cost = kInfinity;
    int first = 0;
    int second_line = 0;  // the end, if it has one line
  };

  int count() const { return static_cast<int>(words_.size()); }
  std::string_view text_of(int first, int end) const {
    return WordBytes{breaks_[first].place, breaks_[end].place}.in(text_);
  }
  double pause_before(int word) const {
    return word < count() ? words_[word].start - words_[word - 1].end : 0;
  }

  int64_t width(int first, int end) const {
    const bool ends_in_space = kind_of(last_character(text_of(end - 1, end)).code) == kSpace;
    return edges_[end] - edges_[first] - (ends_in_space ? 1 : 0);
  }

  bool fits_line(int first, int end) const {
    return end - first == 1 || width(first, end) <= layout_.line_width;
  }

  std::string line(int first, int end) const {
    std::string single;
    bool needs_space = false;
    for_each_character(text_of(first, end), [&](int character, std::string_view bytes) {
      const bool is_gap = kind_of(character) == kSpace;
      if (!is_gap) single.append(needs_space && !single.empty() ? " " : "").append(bytes);
      needs_space = is_gap;
    });
    return single;
  }

  // `forced` is the last forced break before `end`. The cost is infinite if the words fit no two lines.
  Cut in_lines(int first, int end, int forced) const {
    constexpr int kMostTried = 24;
    if (layout_.line_width == 0 || (forced <= first && fits_line(first, end))) return {0, first, end};
    const int middle = first + 1 + first_where(end - first - 1, [&](int i) {
                         return 2 * edges_[first + 1 + i] >= edges_[first] + edges_[end];
                       });
    Cut best;
    const int last = forced > first ? forced : min(end - 1, middle + kMostTried);
    for (int cut = forced > first ? forced : max(first + 1, middle - kMostTried); cut <= last; ++cut) {
      const double wider = static_cast<double>(max(width(first, cut), width(cut, end))) / layout_.line_width;
      const double unevenness = wider - static_cast<double>(width(first, end)) / (2.0 * layout_.line_width);
      const double cost = (breaks_[cut].cost + 2 * unevenness) / 4;
      if (wider <= 1 && cost < best.cost) best = {cost, first, cut};
    }
    return best;
  }

  // Squaring the unused width, or else time, makes the cues few and alike.
  double cost_of_size(int first, int end) const {
    const double start = words_[first].start;
    const double used = layout_.line_width > 0
                            ? static_cast<double>(width(first, end)) / (2.0 * layout_.line_width)
                            : (words_[end - 1].end - start) / layout_.longest;
    const bool is_too_short = end < count() && words_[end].start - start < layout_.shortest;
    return (1 - min(used, 1.0)) * (1 - min(used, 1.0)) + (is_too_short ? 2 : 0);
  }

  std::vector<Cut> find_cuts() const {
    // More than any readable cue has words. It keeps the time linear for any width.
    constexpr int kMostTried = 96;
    std::vector<Cut> cuts(count() + 1);
    cuts[0].cost = 0;
    int earliest = 0;
    int forced = 0;
    for (int end = 1; end <= count(); ++end) {
      const int last = end - 1;
      if (layout_.line_width > 0 && last > 0 && pause_before(last) > kLongestPause) earliest = last;
      if (layout_.line_width > 0 && breaks_[last].is_forced)
        earliest = max(earliest, std::exchange(forced, last));
      while (earliest < last &&
             (words_[last].end - words_[earliest].start > layout_.longest ||
              (layout_.line_width > 0 && width(earliest, end) > 2 * int64_t{layout_.line_width} + 1)))
        ++earliest;
      const double of_break = breaks_[end].cost - clamped(pause_before(end) / kLongestPause, 0.0, 0.5);
      const auto offer = [&](int first) {
        Cut cut = in_lines(first, end, forced);
        cut.cost += cuts[first].cost + cost_of_size(first, end) + of_break;
        if (cut.cost < cuts[end].cost) cuts[end] = cut;
      };
      offer(earliest);
      offer(max(earliest, cuts[last].first));
      for (int first = max(earliest + 1, end - kMostTried); first < end; ++first) offer(first);
    }
    return cuts;
  }

  std::string_view text_;
  const rnnt_cue_layout& layout_;
  std::vector<SpokenWord> words_;  // but those of marks alone
  std::vector<LineBreak> breaks_;  // before each word, and after the last
  std::vector<int64_t> edges_;     // the width of the text up to each of those
};

}  // namespace

std::vector<Subtitle> lay_out(const std::vector<Passage>& passages, const rnnt_cue_layout& layout) {
  std::vector<Subtitle> subtitles;
  for (const Passage& passage : passages) {
    if (!passage.words.empty()) Cutter(passage, layout).append_to(subtitles);
  }
  std::stable_sort(subtitles.begin(), subtitles.end(),
                   [](const Subtitle& a, const Subtitle& b) { return a.start < b.start; });
  for (size_t i = 0; i < subtitles.size(); ++i) {
    Subtitle& own = subtitles[i];
    const double next = i + 1 < subtitles.size() ? subtitles[i + 1].start : HUGE_VAL;
    own.end = min(own.start + clamped(own.end - own.start, layout.shortest, layout.longest), next);
  }
  return subtitles;
}

}  // namespace rnnt::text
