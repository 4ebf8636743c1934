#include "lm/builder.h"

namespace rnnt::lm {
namespace {

// What KenLM gives <unk> in a model that does not list it.
constexpr float kUnlistedUnknown = -100;

uint64_t key_of(int n, const WordId* words) {
  uint64_t key = words[0];
  for (int older = 1; older < n; ++older) key = extend_key(key, words[older]);
  return key;
}

// The weights as HashIndex stores them until a longer n-gram extends this one. Rounding leaves some
// probabilities above 1.
Weights unlinked(Weights weights) {
  return {-std::abs(std::min(weights.probability, 0.0F)),
          weights.backoff == 0 ? kNoExtension : weights.backoff};
}

}  // namespace

Builder::Builder(int order, threads::Cancellation& cancellation)
    : order_(order), cancellation_(cancellation), tables_(std::make_shared<Tables>()) {
  for (int n = 1; n <= order; ++n) reserve(n, 0);
  tables_->unigrams.push_back({kUnlistedUnknown, kNoExtension});
  tables_->spellings.append("<unk>").push_back('\0');
}

void Builder::reserve(int n, uint64_t count) {
  tables_->by_order[n].reserve(count, slot_bytes(n), cancellation_);
  if (n == 1) tables_->unigrams.reserve(count + 1);
}

void Builder::add_word(std::string_view word, Weights weights) {
  if (is_unknown_word(word)) {
    if (!std::exchange(has_unknown_word_, true)) tables_->unigrams[kUnknownWord] = unlinked(weights);
  } else if (char* id = tables_->by_order[1].insert(hash_word(word))) {
    store(id, static_cast<WordId>(tables_->unigrams.size()));
    tables_->unigrams.push_back(unlinked(weights));
    tables_->spellings.append(word).push_back('\0');
  }
}

void Builder::add(int n, const Entry* entries, int count) {
  GrowingTable& table = tables_->by_order[n];
  const auto& shorter = tables_->by_order[n - 1].view();
  struct {
    uint64_t own, suffix, context;
  } keys[kBatch];
  for (int at = 0; at < count; ++at) {
    const WordId* words = entries[at].words;
    const uint64_t suffix = key_of(n - 1, words);
    keys[at] = {extend_key(suffix, words[n - 1]), suffix, key_of(n - 1, words + 1)};
    __builtin_prefetch(table.view().home(keys[at].own));
    if (n == 2) continue;
    __builtin_prefetch(shorter.home(keys[at].suffix));
    __builtin_prefetch(shorter.home(keys[at].context));
  }
  for (int at = 0; at < count; ++at) {
    char* value = table.insert(keys[at].own);
    if (value == nullptr) continue;
    ++entries_;
    const Weights weights = unlinked(entries[at].weights);
    n == order_ ? store(value, weights.probability) : store(value, weights);
    link_to_shorter(n, entries[at].words, keys[at].suffix, keys[at].context);
  }
}

// A query reaches "a b c" through its suffix "b c", and only if the Context has kept "a b". This marks both
// shorter n-grams as extended, and returns the probability that back-off would give "a b c".
float Builder::link_to_shorter(int n, const WordId* words, uint64_t suffix_key, uint64_t context_key) {
  char* suffix = find_or_fill_in(n - 1, words, suffix_key);
  const float minus_log_probability = std::abs(load<float>(suffix));
  store(suffix, minus_log_probability);
  char* backoff = find_or_fill_in(n - 1, words + 1, context_key) + offsetof(Weights, backoff);
  store(backoff, load<float>(backoff) + 0.0F);  // turns kNoExtension, -0, into +0
  return load<float>(backoff) - minus_log_probability;
}

// The Weights of an n-gram below the order being added. If the model was pruned of that n-gram, it is put
// back with its back-off probability.
char* Builder::find_or_fill_in(int n, const WordId* words, uint64_t key) {
  if (n == 1) return reinterpret_cast<char*>(&tables_->unigrams[words[0]]);
  GrowingTable& table = tables_->by_order[n];
  if (char* value = table.find(key)) return value;
  const float probability = link_to_shorter(n, words, key_of(n - 1, words), key_of(n - 1, words + 1));
  if (table.is_crowded()) reserve(n, table.size() + table.size() / 4 + 4);
  char* value = table.insert(key);
  store(value, unlinked({probability, 0}));
  return value;
}

std::shared_ptr<const Model> Builder::finish() {
  HashIndex<ByProduct> index;
  index.order = order_;
  index.ids = tables_->unigrams.size();
  index.vocabulary = tables_->by_order[1].view();
  index.unigrams = reinterpret_cast<const char*>(tables_->unigrams.data());
  for (int n = 2; n <= order_; ++n) index.tables[n] = tables_->by_order[n].view();
  const auto words = static_cast<int64_t>(index.ids);
  const auto word_bytes = static_cast<int64_t>(tables_->spellings.size());
  const Description description{order_, {words, words + entries_, word_bytes}, tables_->spellings};
  return std::make_shared<IndexedModel<HashIndex<ByProduct>>>(description, index, tables_);
}

}  // namespace rnnt::lm
