// Dropout as a hash of the seed and the position, so that backward, and either engine, can repeat it.
#pragma once

#include "core/platform.h"

namespace rnnt {

// The random numbers of one cell's hidden units.
class CellNoise {
 public:
  RNNT_INLINE CellNoise(const uint32_t* seed, int b, int t, int u)
      : key_(seed == nullptr
                 ? 0
                 : mix(mix(mix(seed[0] | uint64_t{seed[1]} << 32) + b) + (uint64_t{1} * t << 32 | u))) {}

  // Uniform over 32 bits. `Words` is uint32_t or a vector of them.
  template <class Words>
  RNNT_INLINE Words draw(Words unit) const {
    Words x = unit * 0x9e3779b9U + static_cast<uint32_t>(key_);
    x = (x ^ x >> 16) * 0x85ebca6bU + static_cast<uint32_t>(key_ >> 32);
    x = (x ^ x >> 13) * 0xc2b2ae35U;
    return x ^ x >> 16;
  }

 private:
  RNNT_INLINE static uint64_t mix(uint64_t x) {
    x = (x + 0x9e3779b97f4a7c15U) * 0xbf58476d1ce4e5b9U;
    x = (x ^ x >> 31) * 0x94d049bb133111ebU;
    return x ^ x >> 29;
  }

  uint64_t key_;
};

}  // namespace rnnt
