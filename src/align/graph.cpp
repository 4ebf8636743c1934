#include "align/graph.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/platform.h"

namespace rnnt::align {

GraphBuilder::GraphBuilder(const Sounds& sounds, double opening_cost)
    : sounds_(sounds), opening_cost_(opening_cost), lane_(new_node(sounds.filler(), kNone)), last_(lane_) {}

int GraphBuilder::new_node(int resting, int unit_before) {
  const int node = graph_.nodes();
  graph_.unit_before.push_back(unit_before);
  add({node, node, resting});
  return node;
}

void GraphBuilder::extend_lane() {
  const int before = std::exchange(lane_, new_node(sounds_.filler(), kNone));
  add({before, lane_, Arc::kNoFrame, kNone, std::exchange(unpaid_skip_, 0)});
}

int GraphBuilder::begin_segment(double skip_cost) {
  const int start = new_node(sounds_.quiet(), kNone);
  add({last_, start, Arc::kNoFrame});
  add({lane_, start, Arc::kNoFrame});
  graph_.is_skippable.push_back(skip_cost < kInfinity);
  skip_cost_ = unpaid_skip_ = skip_cost;
  return last_ = start;
}

int GraphBuilder::add_node(int resting, int unit_before) {
  constexpr int kLaneSpacing = 32;
  if (graph_.nodes() - lane_ > kLaneSpacing) extend_lane();
  return last_ = new_node(resting, unit_before);
}

void GraphBuilder::end_segment() {
  extend_lane();
  add({last_, lane_, sounds_.filler(), kNone, min(opening_cost_, skip_cost_)});
}

int GraphBuilder::add_unit(int word, int letters, bool is_wildcard) {
  graph_.units.push_back({word, static_cast<int>(graph_.is_skippable.size()) - 1, letters, is_wildcard});
  return static_cast<int>(graph_.units.size()) - 1;
}

void GraphBuilder::add_symbol(char32_t symbol) {
  graph_.symbols += symbol;
  graph_.symbol_nodes.push_back(last_);
}

Graph GraphBuilder::finish(int words) {
  begin_segment(0);
  graph_.is_skippable.pop_back();
  graph_.words = words;
  std::vector<Arc>& arcs = graph_.arcs;
  std::stable_sort(arcs.begin(), arcs.end(), [](const Arc& a, const Arc& b) { return a.to < b.to; });
  graph_.first_arcs.assign(graph_.nodes() + 1, 0);
  for (const Arc& arc : arcs) ++graph_.first_arcs[arc.to + 1];
  std::partial_sum(graph_.first_arcs.begin(), graph_.first_arcs.end(), graph_.first_arcs.begin());
  return std::move(graph_);
}

}  // namespace rnnt::align
