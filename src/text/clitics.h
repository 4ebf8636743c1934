// Clitics: small words that are written as part of another word, which is still itself. "Cathy's" has Cathy
// in it, and "catalogue" has no cat.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "core/edge_table.h"

namespace rnnt::text {

// A trie of the bytes that may follow a word: English possessives and contractions, the endings of Turkish
// names, and Korean particles.
class Endings {
 public:
  static constexpr int kRoot = 0;

  static const Endings& all();

  // kNone if no ending goes on so, or if `node` is kNone.
  int next(int node, std::string_view bytes) const;
  bool is_whole(int node) const { return node != kNone && is_whole_[node]; }

 private:
  Endings();
  int add(int node, std::string_view bytes);

  EdgeTable edges_;
  std::vector<bool> is_whole_{false};
};

// Finds the French and Italian words that an apostrophe joins to the next, as in "l'Europe".
class ElisionReader {
 public:
  // Whether this character, of a word that began at the last reset(), is the apostrophe of such a word.
  bool read(int character) {
    if (character == '\'' && is_elided(letters_)) return true;
    letters_ = with(letters_, character);
    return false;
  }
  void reset() { letters_ = 0; }

 private:
  static uint64_t with(uint64_t letters, int character) {
    return letters << 8 | (character < 0x80 ? character | 0x20 : 0xff);
  }
  static bool is_elided(uint64_t letters);

  uint64_t letters_ = 0;  // the last eight, a byte each
};

}  // namespace rnnt::text
