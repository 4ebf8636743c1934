#include "lm/binary.h"

#include <cinttypes>

#include "core/failure.h"
#include "lm/bytes.h"

namespace rnnt::lm {
namespace {

struct Header {
  char title[56];
  float test_floats[3];
  uint32_t test_integers[3];
  uint64_t test_long;
  uint8_t order;
  float slots_per_entry;
  uint32_t type;
  uint8_t has_spellings;
  uint32_t layout_version;
};
constexpr size_t kCountsOffset = 108;
static_assert(offsetof(Header, layout_version) + sizeof(uint32_t) == kCountsOffset);

enum Type : uint32_t { kProbing, kRestCosts, kTrie, kQuantised, kArray, kQuantisedArray };

void check_title(std::string_view title) {
  constexpr std::string_view kVersion = "mmap lm http://kheafield.com/code format version ";
  if (title.find("incomplete") != std::string_view::npos)
    fail(RNNT_INVALID_ARGUMENT, "the KenLM binary is incomplete: build_binary did not finish writing it");
  if (title.substr(0, kVersion.size()) != kVersion) fail_as_corrupt("its first line is damaged");
  if (title.substr(kVersion.size(), 3) == "5\r\n")
    fail_as_corrupt("its line ends were converted, as if it were text");
  if (title.substr(kVersion.size(), 2) != "5\n")
    fail(RNNT_INVALID_ARGUMENT,
         "the KenLM binary is not of format version 5; build it again from its ARPA file");
}

void check_header(const Header& header) {
  check_title({header.title, sizeof header.title});
  if (header.test_floats[0] != 0 || header.test_floats[1] != 1 || header.test_floats[2] != -0.5F ||
      header.test_integers[0] != 1 || header.test_integers[1] != UINT32_MAX || header.test_long != 1) {
    fail_as_corrupt("its test values are wrong, as when it was built on a big-endian or 32-bit machine");
  }
  if (header.order < 2 || header.order > kMaxOrder)
    fail(RNNT_INVALID_ARGUMENT, "the KenLM binary has order %d; it must be in [2, %d]", header.order,
         kMaxOrder);
  if (header.type == kRestCosts)
    fail(RNNT_INVALID_ARGUMENT,
         "the KenLM binary has rest costs, which are not supported; build it without -r");
  if (header.type > kQuantisedArray)
    fail(RNNT_INVALID_ARGUMENT, "the KenLM binary has the unknown type %u", header.type);
  if (header.layout_version != (header.type == kProbing ? 0 : 1))
    fail(RNNT_INVALID_ARGUMENT, "the KenLM binary's tables have the unknown version %u",
         header.layout_version);
}

// In blocks whose counts fit a byte, which compilers turn into vector code. This is most of the time to open
// a file.
uint64_t count_nuls(std::string_view text) {
  constexpr size_t kBlock = 240;
  uint64_t total = 0;
  for (; text.size() >= kBlock; text.remove_prefix(kBlock)) {
    uint8_t count = 0;
    for (size_t at = 0; at < kBlock; ++at) count += text[at] == '\0';
    total += count;
  }
  return total + std::count(text.begin(), text.end(), '\0');
}

}  // namespace

void fail_as_corrupt(const char* cause) {
  fail(RNNT_INVALID_ARGUMENT, "the KenLM binary is corrupt: %s", cause);
}

BinaryFile::BinaryFile(os::SharedBytes bytes) : bytes_(std::move(bytes)) {
  const char* start = take(sizeof(Header), "header");
  const auto header = load<Header>(start);
  check_header(header);
  order = header.order;
  slots_per_entry = header.slots_per_entry;
  is_trie = header.type != kProbing;
  is_quantised = header.type == kQuantised || header.type == kQuantisedArray;
  has_pointer_arrays = header.type == kArray || header.type == kQuantisedArray;
  has_spellings_ = header.has_spellings != 0;
  take(order * sizeof(uint64_t), "header");
  for (int n = 1; n <= order; ++n) {
    counts[n] = load<uint64_t>(start + kCountsOffset + (n - 1) * sizeof(uint64_t));
    if (counts[n] >> (n == 1 ? 32 : 48) != 0) fail_as_corrupt("a count in its header is impossibly large");
  }
}

const char* BinaryFile::take(uint64_t bytes, const char* part) {
  if (bytes > bytes_.view.size() - offset_) {
    fail(RNNT_INVALID_ARGUMENT,
         "the KenLM binary is cut off or corrupt: it has %zu bytes, but needs %" PRIu64
         " to the end of its %s",
         bytes_.view.size(), offset_ + bytes, part);
  }
  return bytes_.view.data() + std::exchange(offset_, offset_ + bytes);
}

Description BinaryFile::describe(uint64_t ids) const {
  constexpr std::string_view kFirstWord("<unk>\0", 6);
  const std::string_view spellings = has_spellings_ ? bytes_.view.substr(offset_) : std::string_view();
  if (has_spellings_) {
    if (spellings.substr(0, kFirstWord.size()) != kFirstWord.substr(0, spellings.size()))
      fail_as_corrupt("its words are not where its header puts them");
    const uint64_t spelled = count_nuls(spellings);
    if (spelled != ids) {
      fail(RNNT_INVALID_ARGUMENT,
           "the KenLM binary is cut off or corrupt: it spells %" PRIu64 " of %" PRIu64 " words", spelled,
           ids);
    }
    if (spellings.back() != '\0') fail_as_corrupt("other bytes follow its last word");
  } else if (offset_ != bytes_.view.size()) {
    fail_as_corrupt("it is longer than its header says");
  }
  uint64_t entries = ids;
  for (int n = 2; n <= order; ++n) entries += counts[n];
  const Size size{static_cast<int64_t>(ids), static_cast<int64_t>(entries),
                  static_cast<int64_t>(spellings.size())};
  return {order, size, spellings};
}

std::shared_ptr<const Model> open_binary(const os::SharedBytes& bytes) {
  BinaryFile file(bytes);
  return file.is_trie ? open_trie(file) : open_probing(file);
}

}  // namespace rnnt::lm
