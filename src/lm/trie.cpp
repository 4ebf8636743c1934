// KenLM's trie formats: sorted hashes of words, any tables of quantised values, the 1-grams by id, then the
// records of each order.
#include "lm/binary.h"
#include "lm/trie_index.h"

namespace rnnt::lm {
namespace {

int bit_length(uint64_t number) { return number == 0 ? 0 : 64 - __builtin_clzll(number); }

// The widths of a record's values. Unquantised, a probability is a float without its sign.
struct ValueBits {
  int probability = 31, backoff = 32;
};

ValueBits take_quantised_values(BinaryFile& file, TrieIndex& index) {
  constexpr int kVersion = 2, kMostBits = 25;
  const char* start = file.take(8, "quantised values");
  const ValueBits bits{load<uint8_t>(start + 1), load<uint8_t>(start + 2)};
  if (start[0] != kVersion) fail_as_corrupt("its quantised values have an unknown version");
  if (bits.probability > kMostBits || bits.backoff > kMostBits)
    fail_as_corrupt("its quantised values have more than 25 bits");
  for (int n = 2; n <= file.order; ++n) {
    index.levels[n].probabilities = file.take(sizeof(float) << bits.probability, "quantised values");
    if (n < file.order)
      index.levels[n].backoffs = file.take(sizeof(float) << bits.backoff, "quantised values");
  }
  return bits;
}

// Returns how many bits of a pointer stay in its record. The file does not store that number, so this repeats
// KenLM's choice: the split that takes least space, up to the limit in the file.
int take_pointer_array(BinaryFile& file, int n, TrieLevel& level) {
  const uint64_t children = file.counts[n + 1], offset = file.offset();
  const int all_bits = bit_length(children);
  const char* start = file.take(8, "pointers");
  if (start[0] != 0) fail_as_corrupt("its pointers have an unknown version");
  const auto cost = [&](int moved) {
    return static_cast<int64_t>(64 * (children >> (all_bits - moved))) -
           moved * static_cast<int64_t>(level.count + 1);
  };
  int best = 0;
  for (int moved = 1; moved <= std::min<int>(load<uint8_t>(start + 1), all_bits); ++moved) {
    if (cost(moved) < cost(best)) best = moved;
  }
  level.first_count = (children >> (all_bits - best)) + 1;
  level.firsts = file.take(level.first_count * sizeof(uint64_t) + 7, "pointers") + -offset % 8;
  return all_bits - best;
}

void take_level(BinaryFile& file, int n, ValueBits bits, TrieLevel& level) {
  level.count = file.counts[n];
  level.word = level.add_field(bit_length(file.counts[1]));
  const bool is_last = n == file.order;
  if (file.is_quantised && !is_last) level.backoff = level.add_field(bits.backoff);
  level.probability = level.add_field(bits.probability);
  if (!file.is_quantised && !is_last) level.backoff = level.add_field(bits.backoff);
  if (!is_last) {
    level.pointer = level.add_field(file.has_pointer_arrays ? take_pointer_array(file, n, level)
                                                            : bit_length(file.counts[n + 1]));
  }
  level.records = file.take(((level.count + 1) * level.record_bits + 7) / 8 + 8, "n-grams");
}

}  // namespace

std::shared_ptr<const Model> open_trie(BinaryFile& file) {
  TrieIndex index;
  index.order = file.order;
  index.hash_count = load<uint64_t>(file.take(sizeof(uint64_t), "vocabulary"));
  if (index.hash_count >= file.counts[1]) fail_as_corrupt("its two counts of words disagree");
  index.id_scale = UINT64_MAX / (index.hash_count + 1);
  index.hashes.begin = file.take(file.counts[1] * sizeof(uint64_t), "vocabulary");
  const ValueBits bits = file.is_quantised ? take_quantised_values(file, index) : ValueBits{};
  index.unigrams = file.take((file.counts[1] + 2) * sizeof(TrieIndex::Unigram), "1-grams");
  for (int n = 2; n <= file.order; ++n) take_level(file, n, bits, index.levels[n]);
  return file.finish(index, index.hash_count + 1);
}

}  // namespace rnnt::lm
