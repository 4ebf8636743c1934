// Builds a model from n-grams that arrive order by order. Of duplicate n-grams, the first counts.
#pragma once

#include <optional>
#include <string>

#include "lm/growing_table.h"

namespace rnnt::lm {

struct Entry {
  WordId words[kMaxOrder];  // newest first
  Weights weights;
};

class Builder {
 public:
  Builder(int order, threads::Cancellation& cancellation);

  // Reserves capacity for `count` entries of order n in all. Call it before adding them.
  void reserve(int n, uint64_t count);

  void add_word(std::string_view word, Weights weights);

  std::optional<WordId> find(std::string_view word) const {
    if (const char* id = tables_->by_order[1].view().find(hash_word(word))) return load<WordId>(id);
    if (is_unknown_word(word)) return kUnknownWord;
    return std::nullopt;
  }

  // Entries of order n > 1. They come in batches so that their cache misses overlap.
  static constexpr int kBatch = 32;
  void add(int n, const Entry* entries, int count);

  std::shared_ptr<const Model> finish();

 private:
  struct Tables {
    GrowingTable by_order[kMaxOrder + 1];  // [1] has the ids of words
    std::vector<Weights> unigrams;
    std::string spellings;
  };

  static bool is_unknown_word(std::string_view word) { return word == "<unk>" || word == "<UNK>"; }
  size_t slot_bytes(int n) const { return n == 1 || n == order_ ? kShortSlot : kLongSlot; }

  char* find_or_fill_in(int n, const WordId* words, uint64_t key);
  float link_to_shorter(int n, const WordId* words, uint64_t suffix_key, uint64_t context_key);

  int order_;
  threads::Cancellation& cancellation_;
  std::shared_ptr<Tables> tables_;
  bool has_unknown_word_ = false;
  int64_t entries_ = 0;
};

}  // namespace rnnt::lm
