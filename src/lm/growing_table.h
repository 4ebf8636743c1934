// A hash table with linear probing, while it is being filled.
#pragma once

#include <cstdlib>
#include <new>

#include "lm/hash_index.h"
#include "os/pages.h"
#include "threads/cancellation.h"

namespace rnnt::lm {

class GrowingTable {
 public:
  const HashTable<ByProduct>& view() const { return view_; }
  uint64_t size() const { return size_; }

  // Grows the table so that `count` entries in all leave it two thirds full.
  void reserve(uint64_t count, size_t slot_bytes, threads::Cancellation& cancellation) {
    const uint64_t slots = count + count / 2 + 2;
    if (slots <= view_.slots) return;
    Memory memory(static_cast<char*>(std::calloc(slots, slot_bytes)));
    if (memory == nullptr) throw std::bad_alloc();
    os::prefer_large_pages(memory.get(), slots * slot_bytes);
    memory_.swap(memory);
    const auto old = std::exchange(view_, {memory_.get(), slots, slot_bytes});
    for (uint64_t index = 0; index < old.slots; ++index) {
      if (index % (1 << 16) == 0) cancellation.fail_if_requested();
      const char* slot = old.begin + index * slot_bytes;
      if (const auto key = load<uint64_t>(slot)) std::memcpy(slot_for(key), slot, slot_bytes);
    }
  }

  // About four fifths full, which is the limit for entries beyond the reserved count.
  bool is_crowded() const { return (size_ + 2) * 5 > view_.slots * 4; }

  // The value of `key`, or null.
  char* find(uint64_t key) {
    char* slot = slot_for(key);
    return load<uint64_t>(slot) == 0 ? nullptr : slot + kKeyBytes;
  }

  // Where to write the value, or null if the key is already there. The table must have spare capacity.
  char* insert(uint64_t key) {
    char* slot = slot_for(key);
    if (load<uint64_t>(slot) != 0) return nullptr;
    store(slot, key);
    ++size_;
    return slot + kKeyBytes;
  }

 private:
  struct Free {
    void operator()(char* memory) const { std::free(memory); }
  };
  using Memory = std::unique_ptr<char, Free>;

  // The slot that has `key`, or else the empty one where it belongs.
  char* slot_for(uint64_t key) {
    char* slot = memory_.get() + ByProduct::home(key, view_.slots) * view_.slot_bytes;
    while (load<uint64_t>(slot) != 0 && load<uint64_t>(slot) != key) {
      slot += view_.slot_bytes;
      if (slot == view_.end) slot = memory_.get();
    }
    return slot;
  }

  Memory memory_;
  HashTable<ByProduct> view_;
  uint64_t size_ = 0;
};

}  // namespace rnnt::lm
