// The token sequences of a beam's hypotheses, and the frames at which those tokens begin.
#pragma once

#include "core/edge_table.h"
#include "decode/search/sequence_tree.h"

namespace rnnt::decode::tokens {

using History = SequenceTree<int32_t>;

// A trie: a History in which equal sequences are one node, so that a prefix that leaves the beam and comes
// back is still the parent of its children.
class Prefixes : private History {
 public:
  using History::needs_collection;
  using History::parent;
  using History::sequence;
  using History::size;

  int extend(int node, int token) {
    const int child = edges_.find_or_add(node, token, size());
    return child == size() ? append(node, token) : child;
  }

  template <class ForEachLive>
  void collect_garbage(const ForEachLive& for_each_live) {
    const int before = size();
    History::collect_garbage(for_each_live);
    edges_ = EdgeTable(before);
    for (int node = 1; node < size(); ++node) edges_.find_or_add(parent(node), last(node), node);
  }

 private:
  EdgeTable edges_;
};

}  // namespace rnnt::decode::tokens
