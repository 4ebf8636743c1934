// A text as a graph whose paths are the ways to say it. Its nodes are in the order of the text.
//
//                      +------- segment -------+
//                      |                       |
//        ... --> start --> o --> o --> o --> end --> start --> ...
//                  ^                           |       ^
//                  |                           v       |
//        ... --> filler --> filler --> ... --> filler -+
//
// An arc with a class takes one frame or more. The lower lane skips a segment. It has a node every few
// letters, so that a search which sees only a part of the graph can always follow it.
#pragma once

#include <vector>

#include "align/sounds.h"

namespace rnnt::align {

struct Arc {
  static constexpr int kNoFrame = -1;  // in place of a class

  int from;
  int to;
  int sound;
  int unit = kNone;  // that its frames belong to
  double cost = 0;   // of entering it
};

// A word, or a part of one such as "well" or "known".
struct Unit {
  int word;
  int segment;
  int letters;  // as typed; 0 if that is not known
  bool is_wildcard;
};

struct Graph {
  std::vector<Arc> arcs;         // by `to`
  std::vector<int> first_arcs;   // of each node, and then the end
  std::vector<int> unit_before;  // of each node: the one that its last letter is of
  std::vector<Unit> units;
  std::vector<bool> is_skippable;  // of each segment
  int words = 0;

  // The text as anchors match it, with the node after each symbol.
  std::u32string symbols;
  std::vector<int> symbol_nodes;

  int nodes() const { return static_cast<int>(unit_before.size()); }
};

class GraphBuilder {
 public:
  // `opening_cost` is that of other speech or a skip, after a segment that was spoken. It is never more than
  // skipping that segment would cost, or a short one could not be found within other speech.
  GraphBuilder(const Sounds& sounds, double opening_cost);

  // These give the new node. `resting` is the class that a path may wait there with.
  int begin_segment(double skip_cost);
  int add_node(int resting, int unit_before = kNone);
  void end_segment();
  void add_empty_segment() { graph_.is_skippable.push_back(true); }

  void add(const Arc& arc) { graph_.arcs.push_back(arc); }
  int add_unit(int word, int letters, bool is_wildcard);
  // One that ends at the newest node.
  void add_symbol(char32_t symbol);

  Graph finish(int words);

 private:
  int new_node(int resting, int unit_before);
  void extend_lane();

  const Sounds& sounds_;
  double opening_cost_;
  Graph graph_;
  int lane_;  // its newest node
  int last_;  // the text's
  double skip_cost_ = 0;
  double unpaid_skip_ = 0;
};

}  // namespace rnnt::align
