// N-grams in hash tables, one for each order: KenLM's probing files, and what ARPA text is read into.
#pragma once

#include "lm/bytes.h"
#include "lm/query.h"

namespace rnnt::lm {

// A slot is a key, which is 0 in an empty slot, and then an id, a probability, or Weights.
constexpr size_t kKeyBytes = 8, kShortSlot = 12, kLongSlot = 16;

// Where the search for a key starts. KenLM's files divide; our own tables multiply, which is faster.
struct ByRemainder {
  static uint64_t home(uint64_t key, uint64_t slots) { return key % slots; }
};
struct ByProduct {
  static uint64_t home(uint64_t key, uint64_t slots) { return static_cast<__uint128_t>(key) * slots >> 64; }
};

template <class Placement>
struct HashTable {
  const char *begin = nullptr, *end = nullptr;
  uint64_t slots = 0;
  size_t slot_bytes = 0;

  HashTable() = default;
  HashTable(const char* memory, uint64_t count, size_t bytes)
      : begin(memory), end(memory + count * bytes), slots(count), slot_bytes(bytes) {}

  const char* home(uint64_t key) const { return begin + Placement::home(key, slots) * slot_bytes; }

  // The value of `key`, or null. Probing starts at `slot`, the key's home, and ends even in a full table.
  const char* find(uint64_t key, const char* slot) const {
    for (bool has_wrapped = false;;) {
      const auto stored = load<uint64_t>(slot);
      if (stored == 0) return nullptr;
      if (stored == key) return slot + kKeyBytes;
      slot += slot_bytes;
      if (slot == end) {
        if (std::exchange(has_wrapped, true)) return nullptr;
        slot = begin;
      }
    }
  }
  const char* find(uint64_t key) const { return find(key, home(key)); }
};

// A probability is stored with its sign bit set if its n-gram is the suffix of no longer n-gram.
template <class Placement>
struct HashIndex {
  int order = 0;
  uint64_t ids = 0;
  HashTable<Placement> vocabulary;
  const char* unigrams = nullptr;              // Weights by id
  HashTable<Placement> tables[kMaxOrder + 1];  // by order, from 2

  WordId find(std::string_view word) const {
    const char* value = vocabulary.find(hash_word(word));
    const WordId id = value == nullptr ? kUnknownWord : load<WordId>(value);
    return id < ids ? id : kUnknownWord;
  }

  class Walk {
   public:
    Weights weights;

    Walk(const HashIndex& index, const Context& context, WordId word) : index_(index), key_(word) {
      // No key depends on a table, so the cache misses of all orders can overlap.
      uint64_t key = word;
      for (uint32_t older = 0; older < context.length; ++older) {
        key = extend_key(key, context.words[older]);
        homes_[older] = index.tables[older + 2].home(key);
        __builtin_prefetch(homes_[older]);
      }
      take(load<Weights>(index.unigrams + word * sizeof(Weights)));
    }

    bool extend(int n, WordId older) {
      if (is_longest_) return false;
      key_ = extend_key(key_, older);
      const char* value = index_.tables[n].find(key_, homes_[n - 2]);
      if (value == nullptr) return false;
      take(n == index_.order ? Weights{load<float>(value), kNoExtension} : load<Weights>(value));
      return true;
    }

   private:
    void take(Weights stored) {
      is_longest_ = std::signbit(stored.probability);
      weights = {-std::abs(stored.probability), stored.backoff};
    }

    const HashIndex& index_;
    uint64_t key_;
    const char* homes_[kMaxOrder - 1];
    bool is_longest_;
  };
};

}  // namespace rnnt::lm
