#include "align/anchors.h"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <utility>

#include "core/platform.h"
#include "threads/cancellation.h"

namespace rnnt::align {
namespace {

// Places among the symbols.
struct Match {
  int heard;
  int typed;
  bool is_doubtful = false;
};

using Matches = std::vector<Match>;

// About twelve letters, of which most scripts take two or three bytes each.
size_t gram_length(const std::u32string& symbols) {
  const auto high = std::count_if(symbols.begin(), symbols.end(), [](char32_t own) { return own >= 0x80; });
  return 2 * static_cast<size_t>(high) > symbols.size() ? 18 : 12;
}

// Of the n-grams that the text has seldom, in the order of the recording, and then backwards through the
// text.
Matches find_matches(std::u32string_view heard, std::u32string_view typed, size_t length) {
  constexpr int kMostPlaces = 4;
  const std::hash<std::u32string_view> hash;
  threads::Cancellation cancellation;
  std::vector<std::pair<size_t, int>> grams;
  for (size_t at = 0; at + length <= typed.size(); ++at)
    grams.emplace_back(hash(typed.substr(at, length)), at);
  std::sort(grams.begin(), grams.end());
  Matches matches;
  for (size_t at = 0; at + length <= heard.size(); ++at) {
    if (at % 4096 == 0) cancellation.fail_if_requested();
    const size_t own = hash(heard.substr(at, length));
    const auto first = std::lower_bound(grams.begin(), grams.end(), std::pair(own, 0));
    auto end = first;
    while (end != grams.end() && end->first == own && end - first <= kMostPlaces) ++end;
    if (end - first > kMostPlaces) continue;
    while (end != first) matches.push_back({static_cast<int>(at), (--end)->second});
  }
  return matches;
}

// The longest increasing subsequence, by patience sorting.
Matches longest_chain(const Matches& matches) {
  std::vector<int> ends;
  std::vector<int> before(matches.size());
  for (int i = 0; i < static_cast<int>(matches.size()); ++i) {
    const auto place = std::partition_point(ends.begin(), ends.end(),
                                            [&](int end) { return matches[end].typed < matches[i].typed; });
    before[i] = place == ends.begin() ? kNone : place[-1];
    (place == ends.end() ? ends.emplace_back() : *place) = i;
  }
  Matches chain;
  for (int i = ends.empty() ? kNone : ends.back(); i != kNone; i = before[i]) chain.push_back(matches[i]);
  std::reverse(chain.begin(), chain.end());
  return chain;
}

bool keeps_pace(const Match& a, const Match& b) {
  const int heard = b.heard - a.heard;
  const int typed = b.typed - a.typed;
  return typed <= 400 && std::abs(heard - typed) <= 16 + typed / 4;
}

// A run of matches that keep pace is sure, unless it is a mere phrase. Its ends are doubtful: a sentence that
// was read twice may have matched with a part of each reading.
Matches sure_matches(const Matches& chain) {
  constexpr int kShortestRun = 30;
  constexpr int kDoubtfulEnd = 120;
  Matches sure;
  for (auto first = chain.begin(); first != chain.end();) {
    auto last = std::adjacent_find(first, chain.end(), std::not_fn(keeps_pace));
    if (last == chain.end()) --last;
    Matches inner;
    std::copy_if(first, last, std::back_inserter(inner), [&](const Match& match) {
      return min(match.typed - first->typed, last->typed - match.typed) >= kDoubtfulEnd;
    });
    if (inner.empty() && last - first >= kShortestRun) inner.push_back(first[(last - first) / 2]);
    if (!inner.empty()) {
      sure.push_back({first->heard, first->typed, true});
      sure.insert(sure.end(), inner.begin(), inner.end());
      sure.push_back({last->heard, last->typed, true});
    }
    first = last + 1;
  }
  return sure;
}

struct Corner {
  int frame;
  int node;
  int heard;
};

bool is_huge_between(const Corner& a, const Corner& b) {
  return int64_t{b.node - a.node} * (b.frame - a.frame) > int64_t{1} << 27;
}

// Fills the frames between two anchors. Where that rectangle is huge, the text is taken to keep pace with the
// speech.
void fill_between(const Corner& a, const Corner& b, const Heard& heard, int last_node, Band& band) {
  constexpr int kMargin = 32;
  constexpr int kAroundDiagonal = 600;
  const int64_t nodes = b.node - a.node;
  const int64_t frames = b.frame - a.frame;
  const bool is_huge = is_huge_between(a, b);
  const int margin = is_huge ? kAroundDiagonal : kMargin;
  // Silence counts for a little, so that the band moves even if nothing is heard.
  constexpr double kOfFrame = 1.0 / 64;
  const double whole = b.heard - a.heard + kOfFrame * static_cast<double>(frames);
  int symbols = a.heard;
  for (int t = a.frame, before = a.node; t < b.frame; ++t) {
    while (symbols < b.heard && heard.frames[symbols] <= t) ++symbols;
    const double share = (symbols - a.heard + kOfFrame * (t + 1 - a.frame)) / whole;
    const int after = is_huge ? a.node + static_cast<int>(share * static_cast<double>(nodes)) : b.node;
    band.of_frames[t] = {max(before - margin, 0), min(after + margin, last_node)};
    if (is_huge) before = after;
  }
}

}  // namespace

Band find_band(const Graph& graph, const Heard& heard, int frames, bool with_anchors) {
  constexpr int64_t kLargestWhole = int64_t{1} << 20;
  const int last_node = graph.nodes() - 1;
  Band band{{static_cast<size_t>(frames), {0, last_node}}, int64_t{frames} * graph.nodes() <= kLargestWhole};
  if (band.is_whole) return band;
  Corner before{0, 0, 0};
  std::vector<Corner> doubtful;
  const auto fill_to = [&](const Corner& corner) {
    if (corner.frame == before.frame) return;
    fill_between(before, corner, heard, last_node, band);
    before = corner;
  };
  const auto reach = [&](const Corner& sure) {
    if (!is_huge_between(before, sure)) doubtful.clear();
    for (const Corner& corner : std::exchange(doubtful, {})) {
      if (corner.frame < sure.frame) fill_to(corner);
    }
    fill_to(sure);
  };
  if (with_anchors) {
    const Matches matches = find_matches(heard.symbols, graph.symbols, gram_length(graph.symbols));
    for (const Match& match : sure_matches(longest_chain(matches))) {
      const Corner anchor{heard.frames[match.heard] + 1, graph.symbol_nodes[match.typed], match.heard};
      if (match.is_doubtful) {
        doubtful.push_back(anchor);
      } else {
        reach(anchor);
      }
    }
  }
  reach({frames, last_node, static_cast<int>(heard.frames.size())});
  for (int t = 1; t < frames; ++t) {
    band.of_frames[t].last = max(band.of_frames[t].last, band.of_frames[t - 1].last);
    int& first = band.of_frames[frames - 1 - t].first;
    first = min(first, band.of_frames[frames - t].first);
  }
  return band;
}

}  // namespace rnnt::align
