// Sequences that share their beginnings, as a tree of back-pointers. A sequence is named by its last node.
//
// Hypotheses differ mostly in their last few tokens, and each holds a single int. Copying or extending a
// hypothesis then costs the same however long it is.
#pragma once

#include <algorithm>
#include <climits>
#include <new>
#include <vector>

#include "core/edge_table.h"

namespace rnnt::decode {

// Nodes are only appended, and garbage is collected once the tree has doubled. That needs no reference
// counts, and keeps memory within a constant factor of the live nodes.
template <class Value>
class SequenceTree {
 public:
  static constexpr int kEmpty = 0;

  int size() const { return static_cast<int>(nodes_.size()); }
  int parent(int node) const { return nodes_[node].parent; }
  const Value& last(int node) const { return nodes_[node].value; }

  int append(int node, const Value& value) {
    if (nodes_.size() == INT_MAX) throw std::bad_alloc();
    nodes_.push_back({node, value});
    return size() - 1;
  }

  std::vector<Value> sequence(int node) const {
    std::vector<Value> values;
    for (; node != kEmpty; node = parent(node)) values.push_back(last(node));
    std::reverse(values.begin(), values.end());
    return values;
  }

  bool needs_collection() const { return nodes_.size() >= collect_at_; }

  // Keeps the sequences that for_each_live(visit) passes to visit(int&), and updates those ints.
  template <class ForEachLive>
  void collect_garbage(const ForEachLive& for_each_live) {
    std::vector<int> renamed(nodes_.size(), kNone);
    renamed[kEmpty] = kEmpty;
    for_each_live([&](int node) {
      for (; renamed[node] == kNone; node = parent(node)) renamed[node] = kEmpty;
    });
    int kept = 1;
    for (int node = 1; node < size(); ++node) {
      if (renamed[node] == kNone) continue;
      nodes_[kept] = {renamed[parent(node)], last(node)};
      renamed[node] = kept++;
    }
    nodes_.resize(kept);
    collect_at_ = 2 * nodes_.size() + kSpareNodes;
    for_each_live([&](int& node) { node = renamed[node]; });
  }

 private:
  static constexpr size_t kSpareNodes = 2048;

  struct Node {
    int parent;
    Value value;
  };

  std::vector<Node> nodes_{{kNone, Value{}}};
  size_t collect_at_ = kSpareNodes;
};

}  // namespace rnnt::decode
