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

// Where `key` is among ascending keys that are spread evenly over [0, top], or kAbsent. It guesses by
// interpolation, but soon turns to bisection, so that no content makes it slow.
template <class KeyAt>
uint64_t search_sorted(Range range, uint64_t key, uint64_t top, const KeyAt& key_at) {
  constexpr int kGuesses = 8;
  // Signed numbers convert faster. Both ends only ever move towards the key.
  const auto real = [](uint64_t number) { return static_cast<double>(static_cast<int64_t>(number)); };
  const int dropped = top >> 62 != 0 ? 2 : 0;
  uint64_t bottom = 0;
  for (int step = 0; range.begin < range.end; ++step) {
    const uint64_t count = range.end - range.begin;
    uint64_t offset = count / 2;
    if (step < kGuesses) {
      const double share = real((key - bottom) >> dropped) / real(((top - bottom) >> dropped) + 1);
      offset = std::min<uint64_t>(static_cast<int64_t>(share * real(count)), count - 1);
    }
    const uint64_t at = range.begin + offset, found = key_at(at);
    if (found == key) return at;
    if (found < key) {
      range.begin = at + 1;
      bottom = found;
    } else {
      range.end = at;
      top = found;
    }
  }
  return kAbsent;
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
  // If pointers lack their high bits: for each value of those, the first record that has it.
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

  // The last value from `lowest` on whose first record is not after this one.
  uint64_t high_bits(uint64_t record, uint64_t lowest) const {
    for (uint64_t left = first_count - lowest; left > 1; left -= left / 2)
      lowest += first(lowest + left / 2) <= record ? left / 2 : 0;
    return lowest;
  }
};

struct TrieIndex {
  struct Unigram {
    Weights weights;
    uint64_t pointer;
  };

  int order = 0;
  const char* hashes = nullptr;  // ascending, for the ids from 1
  uint64_t hash_count = 0;
  const char* unigrams = nullptr;
  TrieLevel levels[kMaxOrder + 1];  // by order, from 2

  WordId find(std::string_view word) const {
    const uint64_t at = search_sorted({0, hash_count}, hash_word(word), UINT64_MAX, [this](uint64_t index) {
      return load<uint64_t>(hashes + index * sizeof index);
    });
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
      record_ = search_sorted(range, older, index_.hash_count,
                              [&level](uint64_t record) { return level.read(record, level.word); });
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
