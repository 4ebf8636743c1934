#include "decode/scoring/lexicon.h"

#include <algorithm>
#include <cmath>
#include <deque>

#include "core/failure.h"

namespace rnnt::decode {
namespace {

constexpr float kLargestScore = 1e4F;

using Entries = std::vector<Lexicon::Entry>::iterator;

// The entries whose keys begin with a node's bytes.
struct Range {
  Entries begin;
  Entries end;
  size_t depth;
};

// By the byte at this depth, with the keys that have ended first. Level by level, that is a radix sort.
void sort_by_next_byte(const Range& range, std::vector<Lexicon::Entry>& scratch) {
  constexpr int kFewestForCounting = 48;
  const auto rank = [&](const Lexicon::Entry& entry) {
    return entry.key.size() > range.depth ? 1 + static_cast<unsigned char>(entry.key[range.depth]) : 0;
  };
  if (range.end - range.begin < kFewestForCounting) {
    return std::sort(range.begin, range.end, [&](const auto& a, const auto& b) { return rank(a) < rank(b); });
  }
  scratch.assign(range.begin, range.end);
  int places[258] = {};
  for (const Lexicon::Entry& entry : scratch) ++places[rank(entry) + 1];
  for (int i = 1; i < 258; ++i) places[i] += places[i - 1];
  for (const Lexicon::Entry& entry : scratch) range.begin[places[rank(entry)]++] = entry;
}

}  // namespace

float checked_score(const lm::Model& model, const lm::Context& context, lm::WordId word, lm::Context& next) {
  const float score = model.score(context, word, next);
  if (!(score < kLargestScore)) {
    fail(RNNT_INVALID_ARGUMENT, "the n-gram model gave a word the score %g; its file is corrupt", score);
  }
  return std::max(score, -kLargestScore);
}

Lexicon::Lexicon(std::vector<Entry> entries, const lm::Model* model, threads::Cancellation& cancellation)
    : bytes_(1) {
  std::vector<Entry> scratch;
  for (std::deque<Range> waiting{{entries.begin(), entries.end(), 0}}; !waiting.empty();
       waiting.pop_front()) {
    auto [begin, end, depth] = waiting.front();
    if (nodes_.size() % 256 == 0 || end - begin > 256) cancellation.fail_if_requested();
    if (end - begin > 1) sort_by_next_byte(waiting.front(), scratch);
    Node& node = nodes_.emplace_back(
        Node{static_cast<int>(bytes_.size()), static_cast<int>(words_.size()), -kLargestScore});
    for (; begin < end && begin->key.size() == depth; ++begin) {
      const Word& word = begin->word;
      const auto same = std::find_if(words_.begin() + node.first_word, words_.end(), [&](const Word& other) {
        return other.id == word.id && other.capitals == word.capitals;
      });
      (same != words_.end() ? *same : words_.emplace_back(word)).is_listed |= word.is_listed;
      if (!word.is_listed) continue;
      lm::Context unused;
      const float score = model != nullptr ? checked_score(*model, lm::Context{}, word.id, unused) : 0;
      node.best_score = std::max(node.best_score, score);
    }
    while (begin < end) {
      const auto first = begin;
      const char byte = first->key[depth];
      while (begin < end && begin->key[depth] == byte) ++begin;
      bytes_.push_back(byte);
      waiting.push_back({first, begin, depth + 1});
    }
  }
  nodes_.push_back({static_cast<int>(bytes_.size()), static_cast<int>(words_.size()), 0});
  bytes_.resize(bytes_.size() + sizeof(uint64_t));

  for (int node = static_cast<int>(nodes_.size()) - 1; node-- > 0;)
    nodes_[node].best_score = std::max(nodes_[node].best_score, best_score_below(node));
}

float Lexicon::best_score_below(int node) const {
  float best = -kLargestScore;
  for (int child = nodes_[node].first_child; child < nodes_[node + 1].first_child; ++child)
    best = std::max(best, nodes_[child].best_score);
  return best;
}

}  // namespace rnnt::decode
