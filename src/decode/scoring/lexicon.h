// The known words, as a lexical prefix tree of their bytes. A node is the beginning of some word.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "core/edge_table.h"
#include "lm/model.h"

namespace rnnt::decode {

// log10 P(word | context), finite so that a weight of 0 cancels it. Fails if the model's file is corrupt.
float checked_score(const lm::Model& model, const lm::Context& context, lm::WordId word, lm::Context& next);

class Lexicon {
 public:
  static constexpr int kRoot = 0;

  // `model` may be null. Words may repeat.
  Lexicon(std::vector<std::string_view> words, const lm::Model* model);

  // kNone if no word continues with this byte.
  int next(int node, char byte) const {
    for (int child = nodes_[node].first_child; child < nodes_[node + 1].first_child; ++child) {
      if (bytes_[child] == byte) return child;
    }
    return kNone;
  }

  bool is_word(int node) const { return nodes_[node].word != kNoWord; }
  lm::WordId word(int node) const { return nodes_[node].word; }

  // The unigram look-ahead: log10 of the highest probability among the words at or below this node.
  float best_score(int node) const { return nodes_[node].best_score; }

 private:
  static constexpr lm::WordId kNoWord = UINT32_MAX;

  struct Node {
    int first_child;
    lm::WordId word;
    float best_score;
  };

  // Breadth first, so that siblings are neighbours. A sentinel marks the end of the last node's children.
  std::vector<Node> nodes_;
  std::vector<char> bytes_;  // on the edge into each node
};

}  // namespace rnnt::decode
