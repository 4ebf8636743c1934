// Queries of KenLM's tries. Each order is an array of bit-packed records. A record's children, which are one
// older word longer and sorted by that word, run from its pointer to the next record's.
#pragma once

#include "lm/bytes.h"
#include "lm/query.h"

namespace rnnt::lm {

struct Range {
  uint64_t begin, end;
};

constexpr uint64_t kAbsent = UINT64_MAX;

// A guess is seldom exact, so fetch its neighbours too: the next guesses' cache misses then overlap.
inline void prefetch_around(const char* guess) {
  constexpr int kLine = 64;
  for (int line = -2; line <= 2; ++line) __builtin_prefetch(guess + line * kLine);
}

// Interpolation search: where `key` is among ascending keys, or kAbsent. Multiplied by `scale`, the keys are
// spread evenly over 64 bits. After a few guesses the search bisects, so that no file can make it slow.
template <class Keys>
uint64_t search_sorted(Range range, uint64_t key, uint64_t scale, const Keys& keys) {
  constexpr int kGuesses = 12;
  if (range.begin >= range.end) return kAbsent;
  const auto expected_place = [scale, count = range.end - range.begin](uint64_t of) {
    return static_cast<int64_t>(static_cast<__uint128_t>(of * scale) * count >> 64);
  };
  auto first = static_cast<int64_t>(range.begin), last = static_cast<int64_t>(range.end - 1);
  const int64_t place = expected_place(key);
  int64_t at = first + place;
  prefetch_around(keys.address(at));
  for (int step = 0;; ++step) {
    const uint64_t found = keys.key(at);
    if (found == key) return at;
    // Masks, since a branch would be mispredicted half the time.
    const int64_t is_before = -static_cast<int64_t>(found < key);
    first += (at + 1 - first) & is_before;
    last += (at - 1 - last) & ~is_before;
    if (first > last) return kAbsent;
    at = step < kGuesses ? std::min(std::max(at + place - expected_place(found), first), last)
                         : (first + last) / 2;
  }
}

// Of up to 57 bits.
struct BitField {
  int offset = 0, bits = 0;
  uint64_t mask = 0;
};

// The records of one order above the first.
struct TrieLevel {
  const char* records = nullptr;
  uint64_t count = 0;
  int record_bits = 0;
  BitField word, probability, backoff, pointer;
  // If quantised, the floats that the fields index.
  const char *probabilities = nullptr, *backoffs = nullptr;
  // If pointers lack their high bits: for each value of those bits, the first record that has that value.
  const char* firsts = nullptr;
  uint64_t first_count = 0;

  // Appends a field to the record.
  BitField add_field(int bits) {
    return {std::exchange(record_bits, record_bits + bits), bits, (uint64_t{1} << bits) - 1};
  }

  uint64_t read(uint64_t record, const BitField& field) const {
    const uint64_t bit = record * record_bits + field.offset;
    return load<uint64_t>(records + bit / 8) >> bit % 8 & field.mask;
  }

  uint64_t key(uint64_t record) const { return read(record, word); }
  const char* address(uint64_t record) const { return records + record * record_bits / 8; }

  float read_real(uint64_t record, const BitField& field, const char* values) const {
    const auto bits = static_cast<uint32_t>(read(record, field));
    return load<float>(values != nullptr ? values + bits * sizeof(float)
                                         : reinterpret_cast<const char*>(&bits));
  }

  Range children(uint64_t record) const {
    const Range low{read(record, pointer), read(record + 1, pointer)};
    if (firsts == nullptr) return low;
    const uint64_t high = high_bits(record, 0);
    const bool next_differs = high + 1 < first_count && first(high + 1) <= record + 1;
    const uint64_t next_high = next_differs ? high_bits(record + 1, high + 1) : high;
    return {low.begin + (high << pointer.bits), low.end + (next_high << pointer.bits)};
  }

 private:
  uint64_t first(uint64_t high) const { return load<uint64_t>(firsts + high * sizeof(uint64_t)); }

  // The high bits of this record's pointer, which are at least `lowest`, by binary search in `firsts`.
  uint64_t high_bits(uint64_t record, uint64_t lowest) const {
    for (uint64_t left = first_count - lowest; left > 1; left -= left / 2)
      lowest += first(lowest + left / 2) <= record ? left / 2 : 0;
    return lowest;
  }
};

struct TrieIndex {
  struct Hashes {
    const char* begin = nullptr;

    const char* address(uint64_t index) const { return begin + index * sizeof(uint64_t); }
    uint64_t key(uint64_t index) const { return load<uint64_t>(address(index)); }
  };

  struct Unigram {
    Weights weights;
    uint64_t pointer;
  };

  int order = 0;
  Hashes hashes;  // ascending, for the ids from 1
  uint64_t hash_count = 0;
  uint64_t id_scale = 0;  // spreads ids over 64 bits
  const char* unigrams = nullptr;
  TrieLevel levels[kMaxOrder + 1];  // by order, from 2

  WordId find(std::string_view word) const {
    const uint64_t at = search_sorted({0, hash_count}, hash_word(word), 1, hashes);
    return at == kAbsent ? kUnknownWord : static_cast<WordId>(at + 1);
  }

  class Walk {
   public:
    Weights weights;

    Walk(const TrieIndex& index, const Context& /*context*/, WordId word)
        : weights(index.unigram(word).weights), index_(index), record_(word) {}

    bool extend(int n, WordId older) {
      const TrieLevel& level = index_.levels[n];
      Range range = n == 2 ? Range{index_.unigram(record_).pointer, index_.unigram(record_ + 1).pointer}
                           : index_.levels[n - 1].children(record_);
      range.end = std::min(range.end, level.count);
      record_ = search_sorted(range, older, index_.id_scale, level);
      if (record_ == kAbsent) return false;
      const float probability = level.read_real(record_, level.probability, level.probabilities);
      weights.probability = level.probabilities != nullptr ? probability : -probability;
      weights.backoff = level.read_real(record_, level.backoff, level.backoffs);
      return true;
    }

   private:
    const TrieIndex& index_;
    uint64_t record_;
  };

  Unigram unigram(uint64_t id) const { return load<Unigram>(unigrams + id * sizeof(Unigram)); }
};

}  // namespace rnnt::lm
