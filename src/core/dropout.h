// Dropout as a hash of the seed and the position, so that backward, and either engine, can repeat it.
#pragma once

#include "core/platform.h"

namespace rnnt {

// A bijection in which each bit of the result depends on all of x.
RNNT_INLINE uint64_t mix_bits(uint64_t x) {
  x = (x + 0x9e3779b97f4a7c15U) * 0xbf58476d1ce4e5b9U;
  x = (x ^ x >> 31) * 0x94d049bb133111ebU;
  return x ^ x >> 29;
}

RNNT_INLINE uint64_t seed_hash(const uint32_t* seed) { return mix_bits(seed[0] | uint64_t{seed[1]} << 32); }

// The random numbers of one cell's hidden units.
class CellNoise {
 public:
  RNNT_INLINE CellNoise(const uint32_t* seed, int b, int t, int u)
      : key_(seed == nullptr ? 0 : mix_bits(mix_bits(seed_hash(seed) + b) + (uint64_t{1} * t << 32 | u))) {}

  // Uniform over 32 bits. `Words` is uint32_t or a vector of them.
  template <class Words>
  RNNT_INLINE Words draw(Words unit) const {
    Words x = unit * 0x9e3779b9U + static_cast<uint32_t>(key_);
    x = (x ^ x >> 16) * 0x85ebca6bU + static_cast<uint32_t>(key_ >> 32);
    x = (x ^ x >> 13) * 0xc2b2ae35U;
    return x ^ x >> 16;
  }

 private:
  uint64_t key_;
};

}  // namespace rnnt
