#include "lm/formats.h"

#include "core/failure.h"
#include "lm/arpa.h"
#include "lm/binary.h"

namespace rnnt::lm {
namespace {

using namespace std::string_view_literals;

bool starts_with(std::string_view text, std::string_view start) {
  return text.substr(0, start.size()) == start;
}

// Files that people mistake for a model, by their first bytes.
constexpr struct {
  std::string_view start;
  const char* cause;
} kMistakes[] = {
    {"\x1f\x8b", "is compressed with gzip; decompress it first"},
    {"BZh", "is compressed with bzip2; decompress it first"},
    {"\xfd\x37zXZ", "is compressed with xz; decompress it first"},
    {"\x28\xb5\x2f\xfd", "is compressed with zstd; decompress it first"},
    {"PK\x03\x04", "is a zip archive; unpack it first"},
    {"\xff\xfe\0\0"sv, "is UTF-32 text; save it as UTF-8"},
    {"\0\0\xfe\xff"sv, "is UTF-32 text; save it as UTF-8"},
    {"\xff\xfe", "is UTF-16 text; save it as UTF-8"},
    {"\xfe\xff", "is UTF-16 text; save it as UTF-8"},
    {"version https://git-lfs", "is a Git LFS pointer, not the model; run `git lfs pull`"},
    {"Trie Language Model", "is in Sphinx's binary format; convert it to ARPA"},
    {"SRILM_BINARY_NGRAM", "is in SRILM's binary format; convert it to ARPA"},
    {"blmt", "is in IRSTLM's binary format; convert it to ARPA"},
    {"iARPA", "is in IRSTLM's intermediate format; convert it to ARPA with compile-lm"},
};

const char* why_not_text(std::string_view head) {
  const auto has = [head](std::string_view part) { return head.find(part) != std::string_view::npos; };
  if (head.empty()) return "is empty";
  for (const auto& mistake : kMistakes) {
    if (starts_with(head, mistake.start)) return mistake.cause;
  }
  if (has("d\0a\0t\0a\0\\"sv)) return "is UTF-16 text; save it as UTF-8";
  if (has("\\data\\\rngram")) return "ends its lines with CR alone; save it with LF or CRLF";
  return nullptr;
}

std::shared_ptr<const Model> read_text(Input& input) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (const char* cause = why_not_text(input.head()))
    fail(RNNT_INVALID_ARGUMENT, "the model's file %s", cause);
  if (starts_with(input.head(), kByteOrderMark)) input.skip(kByteOrderMark.size());
  return read_arpa(input);
}

// The header comes first, since the rest may be gigabytes that the caller has to decompress.
std::shared_ptr<const Model> read_binary(Input& input) {
  const BinaryFile header({nullptr, input.head()});
  return open_binary(input.take_all());
}

}  // namespace

std::shared_ptr<const Model> load_model(const char* path) {
  const os::File file(path);
  Input input([&file](char* buffer, size_t capacity) { return file.read(buffer, capacity); }, file.size());
  if (!starts_with(input.head(), kBinaryStart)) return read_text(input);
  return file.size() > 0 ? open_binary(file.map()) : read_binary(input);
}

std::shared_ptr<const Model> read_model(Input::Read read) {
  Input input(std::move(read), 0);
  return starts_with(input.head(), kBinaryStart) ? read_binary(input) : read_text(input);
}

}  // namespace rnnt::lm
