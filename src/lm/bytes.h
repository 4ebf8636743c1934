// Numbers at any alignment, and the two hashes that KenLM's files are keyed by.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "lm/model.h"

namespace rnnt::lm {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "binary models are read in place");

template <class T>
T load(const char* at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

template <class T>
void store(char* at, T value) {
  std::memcpy(at, &value, sizeof value);
}

// One to seven bytes as an integer. The loads overlap, since a loop's length would be mispredicted.
inline uint64_t load_short(const char* at, size_t count) {
  if (count >= 4) return load<uint32_t>(at) | uint64_t{load<uint32_t>(at + count - 4)} << 8 * (count - 4);
  const auto byte = [at](size_t index) { return uint64_t{load<uint8_t>(at + index)} << 8 * index; };
  return byte(0) | byte(count / 2) | byte(count - 1);
}

// Austin Appleby's MurmurHash64A, with a seed of 0.
inline uint64_t hash_word(std::string_view word) {
  constexpr uint64_t kFactor = 0xc6a4a7935bd1e995;
  const auto fold = [](uint64_t bits) { return bits ^ bits >> 47; };
  uint64_t hash = word.size() * kFactor;
  for (; word.size() >= 8; word.remove_prefix(8))
    hash = (hash ^ fold(load<uint64_t>(word.data()) * kFactor) * kFactor) * kFactor;
  if (!word.empty()) hash = (hash ^ load_short(word.data(), word.size())) * kFactor;
  return fold(fold(hash) * kFactor);
}

// The key of an n-gram that is one older word longer. A single word's key is its id.
inline uint64_t extend_key(uint64_t key, WordId older) {
  return key * 8978948897894561157U ^ (uint64_t{older} + 1) * 17894857484156487943U;
}

}  // namespace rnnt::lm
