// KenLM's probing format: a hash table of words, the 1-grams by id, then a hash table for each order.
#include "lm/binary.h"
#include "lm/hash_index.h"

namespace rnnt::lm {
namespace {

using Table = HashTable<ByRemainder>;

Table take_table(BinaryFile& file, int n, const char* part) {
  // In float, so that it rounds as it did when KenLM wrote the file.
  const float scaled = file.slots_per_entry * static_cast<float>(file.counts[n]);
  if (!(file.slots_per_entry >= 1 && scaled < 0x1p56F)) fail_as_corrupt("its tables have an impossible size");
  const uint64_t slots = std::max(file.counts[n] + 1, static_cast<uint64_t>(scaled));
  const size_t slot_bytes = n == 1 || n == file.order ? kShortSlot : kLongSlot;
  return {file.take(slots * slot_bytes, part), slots, slot_bytes};
}

// In a full table, every miss would probe every slot. In a sound table, this loop stops within a few slots.
void require_empty_slot(const Table& table) {
  for (const char* slot = table.begin; slot != table.end; slot += table.slot_bytes) {
    if (load<uint64_t>(slot) == 0) return;
  }
  fail_as_corrupt("a hash table has no empty slot");
}

}  // namespace

std::shared_ptr<const Model> open_probing(BinaryFile& file) {
  HashIndex<ByRemainder> index;
  index.order = file.order;
  const char* start = file.take(2 * sizeof(uint32_t), "vocabulary");
  if (load<uint32_t>(start) != 0) fail_as_corrupt("its vocabulary has an unknown version");
  index.ids = load<uint32_t>(start + sizeof(uint32_t));
  if (index.ids == 0 || index.ids > file.counts[1] + 1) fail_as_corrupt("its two counts of words disagree");
  index.vocabulary = take_table(file, 1, "vocabulary");
  index.unigrams = file.take((file.counts[1] + 1) * sizeof(Weights), "1-grams");
  for (int n = 2; n <= file.order; ++n) index.tables[n] = take_table(file, n, "n-grams");
  require_empty_slot(index.vocabulary);
  for (int n = 2; n <= file.order; ++n) require_empty_slot(index.tables[n]);
  return file.finish(index, index.ids);
}

}  // namespace rnnt::lm
