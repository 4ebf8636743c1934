// The known words, as a lexical prefix tree of their bytes. A node is the beginning of some word.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "core/edge_table.h"
#include "lm/bytes.h"
#include "lm/model.h"
#include "text/letter_case.h"
#include "threads/cancellation.h"

namespace rnnt::decode {

// log10 P(word | context), finite so that a weight of 0 cancels it. Fails if the model's file is corrupt.
float checked_score(const lm::Model& model, const lm::Context& context, lm::WordId word, lm::Context& next);

// Beside a model, the tree has this in place of each character, so that all cases of a word share a node.
inline int key_of(int character) { return character == U'’' ? '\'' : text::fold(character); }

// A bit for each of a word's first characters, set where key_of() has changed a capital.
struct Capitals {
  uint32_t bits = 0;
  uint32_t next = 1;

  void add(bool is_capital) {
    bits |= is_capital ? next : 0;
    next <<= 1;
  }
};

class Lexicon {
 public:
  static constexpr int kRoot = 0;

  struct Word {
    lm::WordId id;
    uint32_t capitals;
    bool is_listed;  // else the model has it, but the caller's lexicon does not
  };
  struct Entry {
    std::string_view key;
    Word word;
  };
  struct Words {
    const Word* first;
    const Word* last;

    const Word* begin() const { return first; }
    const Word* end() const { return last; }
  };

  // `model` may be null. Entries may repeat.
  Lexicon(std::vector<Entry> entries, const lm::Model* model, threads::Cancellation& cancellation);

  // kNone if no word continues with this byte.
  int next(int node, char byte) const {
    // Eight children at a time, since a branch on each would be mispredicted.
    constexpr uint64_t kEachByte = 0x0101010101010101;
    const int end = nodes_[node + 1].first_child;
    for (int first = nodes_[node].first_child; first < end; first += 8) {
      const uint64_t differences =
          lm::load<uint64_t>(&bytes_[first]) ^ kEachByte * static_cast<unsigned char>(byte);
      const uint64_t zeros = (differences - kEachByte) & ~differences & kEachByte << 7;
      if (zeros == 0) continue;
      const int child = first + __builtin_ctzll(zeros) / 8;
      return child < end ? child : kNone;
    }
    return kNone;
  }

  // Those that end at this node.
  Words words(int node) const {
    return {words_.data() + nodes_[node].first_word, words_.data() + nodes_[node + 1].first_word};
  }
  bool is_word(int node) const { return nodes_[node].first_word < nodes_[node + 1].first_word; }

  // The unigram look-ahead: log10 of the highest probability among the listed words at or below this node.
  float best_score(int node) const { return nodes_[node].best_score; }
  float best_score_below(int node) const;

 private:
  struct Node {
    int first_child;
    int first_word;
    float best_score;
  };

  // Breadth first, so that siblings are neighbours. A sentinel marks the end of the last node's ranges.
  std::vector<Node> nodes_;
  std::vector<char> bytes_;  // on the edge into each node, and padding
  std::vector<Word> words_;
};

}  // namespace rnnt::decode
