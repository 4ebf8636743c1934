// The edges of a trie: (node, token) -> child, by open addressing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace rnnt {

constexpr int kNone = -1;

class EdgeTable {
 public:
  // Capacity for `edges` before it has to grow.
  explicit EdgeTable(size_t edges = 0) {
    while ((size_t{1} << bits_) < 2 * edges) ++bits_;
    entries_.resize(size_t{1} << bits_);
  }

  int find(int node, int token) const { return entries_[position(node, token)].child; }

  // The child, which is `fresh` if the edge is new.
  int find_or_add(int node, int token, int fresh) {
    if (2 * count_ >= entries_.size()) grow();
    Entry& entry = entries_[position(node, token)];
    if (entry.child == kNone) {
      entry = {node, token, fresh};
      ++count_;
    }
    return entry.child;
  }

 private:
  struct Entry {
    int node = 0;
    int token = 0;
    int child = kNone;
  };

  size_t position(int node, int token) const {
    const uint64_t mixed = (static_cast<uint64_t>(node) << 32 | token) * 0x9e3779b97f4a7c15U;
    for (size_t at = mixed >> (64 - bits_);; at = (at + 1) & (entries_.size() - 1)) {
      const Entry& entry = entries_[at];
      if (entry.child == kNone || (entry.node == node && entry.token == token)) return at;
    }
  }

  void grow() {
    EdgeTable larger(entries_.size());
    for (const Entry& entry : entries_) {
      if (entry.child != kNone) larger.find_or_add(entry.node, entry.token, entry.child);
    }
    *this = std::move(larger);
  }

  int bits_ = 8;
  size_t count_ = 0;
  std::vector<Entry> entries_;
};

}  // namespace rnnt
