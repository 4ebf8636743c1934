// A map from hashes to small numbers, which a search fills and empties on every step.
#pragma once

#include <cstdint>
#include <vector>

#include "core/edge_table.h"

namespace rnnt::decode {

class KeyTable {
 public:
  // Takes time in proportion to the entries, not to the table's capacity.
  void clear() {
    for (const size_t at : taken_) entries_[at].value = kNone;
    taken_.clear();
  }

  // kNone if the key is absent.
  int find(uint64_t key) const { return entries_[position(key)].value; }

  void set(uint64_t key, int value) {
    if (4 * taken_.size() >= entries_.size()) grow();
    const size_t at = position(key);
    if (entries_[at].value == kNone) taken_.push_back(at);
    entries_[at] = {key, value};
  }

 private:
  struct Entry {
    uint64_t key = 0;
    int value = kNone;
  };

  size_t position(uint64_t key) const {
    const size_t mask = entries_.size() - 1;
    size_t at = key & mask;
    while (entries_[at].value != kNone && entries_[at].key != key) at = (at + 1) & mask;
    return at;
  }

  void grow() {
    std::vector<Entry> old(2 * entries_.size());
    old.swap(entries_);
    for (size_t& at : taken_) {
      const Entry entry = old[at];
      at = position(entry.key);
      entries_[at] = entry;
    }
  }

  std::vector<Entry> entries_ = std::vector<Entry>(128);
  std::vector<size_t> taken_;
};

}  // namespace rnnt::decode
