// KenLM's binary files, version 5, which are queried in place. Heafield, "KenLM: Faster and Smaller Language
// Model Queries", WMT 2011, describes their probing tables and tries.
//
// Opening a file checks that its parts fit the file and each other. The tables are not read then, so queries
// trust no id or pointer in them.
#pragma once

#include "lm/query.h"

namespace rnnt::lm {

constexpr std::string_view kBinaryStart = "mmap lm ";

std::shared_ptr<const Model> open_binary(const os::SharedBytes& bytes);

// The header, and a cursor over the parts that follow it.
class BinaryFile {
 public:
  explicit BinaryFile(os::SharedBytes bytes);

  int order = 0;
  uint64_t counts[kMaxOrder + 1] = {};  // by order; each is below 2^48, and [1] below 2^32
  float slots_per_entry = 0;
  bool is_trie = false, is_quantised = false, has_pointer_arrays = false;

  uint64_t offset() const { return offset_; }
  const char* take(uint64_t bytes, const char* part);

  // Takes the rest of the file, which holds the spellings of `ids` words or is empty, and makes the model.
  template <class Index>
  std::shared_ptr<const Model> finish(const Index& index, uint64_t ids) {
    return std::make_shared<IndexedModel<Index>>(describe(ids), index, bytes_.owner);
  }

 private:
  Description describe(uint64_t ids) const;

  os::SharedBytes bytes_;
  uint64_t offset_ = 0;
  bool has_spellings_ = false;
};

[[noreturn]] void fail_as_corrupt(const char* cause);

std::shared_ptr<const Model> open_probing(BinaryFile& file);
std::shared_ptr<const Model> open_trie(BinaryFile& file);

}  // namespace rnnt::lm
