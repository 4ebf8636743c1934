// A state is an arc that takes frames. The first pass keeps only a checkpoint before each block of frames,
// and the traceback runs each block again with back-pointers.
#include "align/graph_search.h"

#include <algorithm>
#include <array>

#include "core/platform.h"
#include "threads/cancellation.h"

namespace rnnt::align {
namespace {

// The best path that has reached a node. A label cannot directly follow its own class, so the best that ends
// in another class is kept too.
struct Arrivals {
  static constexpr int kAnyMayFollow = -2;

  double best = -kInfinity;
  double other = -kInfinity;
  int sound = kAnyMayFollow;
  int best_arc = kNone;
  int other_arc = kNone;
  int other_sound = kAnyMayFollow;

  // Without branches, which would be mispredicted.
  void offer(double score, int own_sound, int arc) {
    const bool wins = score > best;
    const double loser = min(score, best);
    const bool is_second = (own_sound != sound) & (wins | (loser > other));
    other_sound = is_second ? (wins ? sound : own_sound) : other_sound;
    other_arc = is_second ? (wins ? best_arc : arc) : other_arc;
    other = is_second ? loser : other;
    sound = wins ? own_sound : sound;
    best_arc = wins ? arc : best_arc;
    best = max(score, best);
  }
};

constexpr Arrivals kNoArrivals;

struct Block {
  int first_frame;
  std::vector<double> checkpoint;  // the states of the frame before
};

class Search {
 public:
  Search(const Graph& graph, const Sounds& sounds, const Band& band, const ScoresOfFrame& scores)
      : graph_(graph),
        sounds_(sounds),
        band_(band.of_frames),
        scores_(scores),
        frames_(static_cast<int>(band_.size())),
        states_(graph.arcs.size(), -kInfinity) {}

  Path run() {
    cut_into_blocks();
    for (size_t b = 0; b < blocks_.size(); ++b) {
      const int t = blocks_[b].first_frame;
      if (t > 0) blocks_[b].checkpoint.assign(state_at(band_[t].first), state_at(band_[t - 1].last + 1));
      advance_block(b, graph_.nodes() - 1, b + 1 == blocks_.size());
    }
    const Band::Nodes end{frames_ > 0 ? band_.back().first : 0, graph_.nodes() - 1};
    arrivals_.resize(end.last + 1 - end.first);
    for (int node = end.first; node <= end.last; ++node)
      arrivals_[node - end.first] = arrive(node, end.first, frames_ == 0);
    Path path{arrivals_.back().best, std::vector<int>(frames_)};
    if (path.score == -kInfinity) return path;

    int arc = arrivals_.back().best_arc;
    for (size_t b = blocks_.size(); b-- > 0;) {
      if (b + 1 < blocks_.size()) repeat_block(b, graph_.arcs[arc].to);
      for (int t = end_of(b) - 1; t >= blocks_[b].first_frame; --t) {
        path.arcs[t] = arc;
        arc = sources_[rows_[t - blocks_[b].first_frame] + arc];
      }
    }
    return path;
  }

 private:
  int end_of(size_t b) const { return b + 1 < blocks_.size() ? blocks_[b + 1].first_frame : frames_; }
  double* state_at(int node) { return states_.data() + graph_.first_arcs[node]; }

  void cut_into_blocks() {
    constexpr int64_t kStatesOfBlock = 1 << 20;
    constexpr int kFewestFrames = 32;
    int64_t states = 0;
    for (int t = 0; t < frames_; ++t) {
      if (t == 0 || (states >= kStatesOfBlock && t - blocks_.back().first_frame >= kFewestFrames)) {
        blocks_.push_back({t, {}});
        states = 0;
      }
      states += graph_.first_arcs[band_[t].last + 1] - graph_.first_arcs[band_[t].first];
    }
  }

  // No path turns back, so the nodes after `last_node` do not matter.
  void repeat_block(size_t b, int last_node) {
    double* first = state_at(band_[blocks_[b].first_frame].first);
    std::fill(first, state_at(band_[end_of(b) - 1].last + 1), -kInfinity);
    std::copy(blocks_[b].checkpoint.begin(), blocks_[b].checkpoint.end(), first);
    advance_block(b, last_node, true);
  }

  void advance_block(size_t b, int last_node, bool keeps_sources) {
    rows_.clear();
    int64_t used = 0;
    for (int t = blocks_[b].first_frame; t < end_of(b); ++t) {
      const Band::Nodes nodes{band_[t].first, min(band_[t].last, last_node)};
      if (t % 16 == 0 || nodes.last - nodes.first > 1 << 14) cancellation_.fail_if_requested();
      if (!keeps_sources) {
        advance<false>(t, nodes, 0);
        continue;
      }
      rows_.push_back(used - graph_.first_arcs[nodes.first]);
      used = rows_.back() + graph_.first_arcs[nodes.last + 1];
      if (static_cast<int64_t>(sources_.size()) < used) sources_.resize(used);
      advance<true>(t, nodes, rows_.back());
    }
  }

  int last_sound(const Arc& arc) const {
    const bool may_repeat = (arc.sound == sounds_.blank) | is_within(arc.sound, sounds_.quiet(), 3);
    return may_repeat ? Arrivals::kAnyMayFollow : arc.sound;
  }

  // From the states of the frame before. A node's first arc is the one that rests there.
  RNNT_INLINE Arrivals arrive(int node, int first_node, bool is_first_frame) const {
    const int first = graph_.first_arcs[node];
    Arrivals own;
    own.best = is_first_frame && node == 0 ? 0 : states_[first];
    own.best_arc = first;
    for (int a = first + 1; a < graph_.first_arcs[node + 1]; ++a) {
      const Arc& arc = graph_.arcs[a];
      if (arc.sound != Arc::kNoFrame) {
        own.offer(states_[a], last_sound(arc), a);
      } else if (arc.from >= first_node) {
        const Arrivals& before = arrivals_[arc.from - first_node];
        own.offer(before.best - arc.cost, before.sound, before.best_arc);
        own.offer(before.other - arc.cost, before.other_sound, before.other_arc);
      }
    }
    return own;
  }

  template <bool KeepsSources>
  void advance(int t, Band::Nodes nodes, int64_t row) {
    const double* scores = scores_(t);
    arrivals_.resize(max<size_t>(arrivals_.size(), nodes.last + 1 - nodes.first));
    for (int node = nodes.first; node <= nodes.last; ++node) {
      const Arrivals& own = arrivals_[node - nodes.first] = arrive(node, nodes.first, t == 0);
      const int first = graph_.first_arcs[node];
      states_[first] = own.best + scores[graph_.arcs[first].sound];
      if (KeepsSources) sources_[row + first] = own.best_arc;
      for (int a = first + 1; a < graph_.first_arcs[node + 1]; ++a) {
        const Arc& arc = graph_.arcs[a];
        if (arc.sound == Arc::kNoFrame) continue;
        const Arrivals& before = arc.from >= nodes.first ? arrivals_[arc.from - nodes.first] : kNoArrivals;
        const int repeats = before.sound == arc.sound ? 1 : 0;
        const double entering = std::array{before.best, before.other}[repeats] - arc.cost;
        const int source = std::array{before.best_arc, before.other_arc}[repeats];
        if (KeepsSources) sources_[row + a] = entering > states_[a] ? source : a;
        states_[a] = max(states_[a], entering) + scores[arc.sound];
      }
    }
  }

  const Graph& graph_;
  const Sounds& sounds_;
  const std::vector<Band::Nodes>& band_;
  const ScoresOfFrame& scores_;
  const int frames_;
  threads::Cancellation cancellation_;
  std::vector<double> states_;      // of each arc
  std::vector<Arrivals> arrivals_;  // of each node in a frame's band
  std::vector<Block> blocks_;
  std::vector<int> sources_;   // the back-pointers of a block
  std::vector<int64_t> rows_;  // for each of its frames, where arc 0's would be
};

}  // namespace

Path find_best_path(const Graph& graph, const Sounds& sounds, const Band& band, const ScoresOfFrame& scores) {
  return Search(graph, sounds, band, scores).run();
}

}  // namespace rnnt::align
