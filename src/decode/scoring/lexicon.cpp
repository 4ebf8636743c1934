#include "decode/scoring/lexicon.h"

#include <algorithm>
#include <cmath>
#include <deque>

#include "core/failure.h"

namespace rnnt::decode {
namespace {

constexpr float kLargestScore = 1e4F;

}  // namespace

float checked_score(const lm::Model& model, const lm::Context& context, lm::WordId word, lm::Context& next) {
  const float score = model.score(context, word, next);
  if (!(score < kLargestScore)) {
    fail(RNNT_INVALID_ARGUMENT, "the n-gram model gave a word the score %g; its file is corrupt", score);
  }
  return std::max(score, -kLargestScore);
}

Lexicon::Lexicon(std::vector<std::string_view> words, const lm::Model* model) : bytes_(1) {
  std::sort(words.begin(), words.end());
  words.erase(std::unique(words.begin(), words.end()), words.end());

  // The words that begin with a node's bytes.
  struct Range {
    size_t begin;
    size_t end;
    size_t depth;
  };
  for (std::deque<Range> waiting{{0, words.size(), 0}}; !waiting.empty(); waiting.pop_front()) {
    auto [begin, end, depth] = waiting.front();
    Node& node = nodes_.emplace_back(Node{static_cast<int>(bytes_.size()), kNoWord, -kLargestScore});
    if (begin < end && words[begin].size() == depth) {
      lm::Context unused;
      node.word = model != nullptr ? model->find(words[begin]) : lm::kUnknownWord;
      node.best_score = model != nullptr ? checked_score(*model, lm::Context{}, node.word, unused) : 0;
      ++begin;
    }
    while (begin < end) {
      const size_t first = begin;
      const char byte = words[first][depth];
      while (begin < end && words[begin][depth] == byte) ++begin;
      bytes_.push_back(byte);
      waiting.push_back({first, begin, depth + 1});
    }
  }
  nodes_.push_back({static_cast<int>(bytes_.size()), kNoWord, 0});

  for (size_t node = nodes_.size() - 1; node-- > 0;) {
    for (int child = nodes_[node].first_child; child < nodes_[node + 1].first_child; ++child) {
      nodes_[node].best_score = std::max(nodes_[node].best_score, nodes_[child].best_score);
    }
  }
}

}  // namespace rnnt::decode
