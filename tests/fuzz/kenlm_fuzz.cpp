// The readers of KenLM's binaries, and queries on what they accept: real files with damage, and files of any
// shape whose tables hold anything.
#include "lm/bytes.h"
#include "ngrams.h"

using namespace fuzz;
using test::overwrite;

namespace {

// Runs of one byte, so that a few draws reach the records that queries read.
void damage(Draw& draw, std::string& file, size_t start) {
  for (int left = draw.below(40); left > 0 && start < file.size(); --left) {
    const size_t at = start + draw_offset(draw) % (file.size() - start);
    const size_t count = std::min(draw.among<size_t>({1, 1, 2, 8, 40, 1000}), file.size() - at);
    file.replace(at, count, count, static_cast<char>(draw.below(256)));
  }
}

void fuzz_real_file(Draw& draw) {
  static const auto rows = test::ngram_scores();
  static const auto files = [] {
    std::vector<std::string> read;
    for (const char* name : test::kNgramBinaries) read.push_back(test::ngram_file(name));
    return read;
  }();
  std::string file = files[draw.below(static_cast<int>(files.size()))];
  const std::string& text = rows[draw.below(static_cast<int>(rows.size()))][0];
  while (draw.one_in(4)) {
    const int at = draw.below(160);
    file[at] = static_cast<char>(draw.below(256));
  }
  if (draw.one_in(16)) file.resize(draw_offset(draw));
  damage(draw, file, 0);
  query(test::Ngrams::read(file), text);
}

// The header of a file without spellings, and a vocabulary that knows `word`.
std::string draw_start(Draw& draw, const char* word) {
  static const std::string real = test::ngram_file("trie.bin").substr(0, 108);
  const uint8_t order = 2 + draw.below(9);
  const auto type = draw.among<uint32_t>({2, 3, 4, 5, 0});
  const uint64_t words = 2 + draw.below(6), hash = rnnt::lm::hash_word(word);
  const size_t body = 112 + 8 * order;
  std::string file = real;
  file.resize(body + 8 + (type == 0 ? 12 * (words + 1) : 8 * words));
  overwrite(file, 88, order);
  overwrite(file, 92, draw.among({1.0F, 1.5F}));
  overwrite(file, 96, type);
  overwrite(file, 100, uint8_t{0});
  overwrite(file, 104, uint32_t{type != 0});
  overwrite(file, 108, words);
  for (int n = 1; n < order; ++n) overwrite(file, 108 + 8 * n, uint64_t(draw.below(draw.among({4, 256}))));
  if (type == 0) {
    const size_t slot = body + 8 + 12 * (hash % (words + 1));
    overwrite(file, body, words << 32);
    overwrite(file, slot, hash);
    overwrite(file, slot + 8, uint32_t(draw.below(10)));
  } else {
    overwrite(file, body, uint64_t{1});
    overwrite(file, body + 8, hash);
  }
  if (type == 3 || type == 5) file += {2, static_cast<char>(draw.below(5)), static_cast<char>(draw.below(5))};
  return file;
}

void fuzz_drawn_file(Draw& draw) {
  const std::string start = draw_start(draw, "a");
  std::string tables(draw.among({256, 1024, 4096}), '\0');
  damage(draw, tables, 0);
  // The reader says how many bytes its next part needs, so the layout is not repeated here.
  for (size_t size = start.size();;) {
    std::string file = start + tables;
    file.resize(size);
    const test::Ngrams ngrams = test::Ngrams::read(file);
    const size_t needs = ngrams.error.find("needs ");
    if (needs == std::string::npos) return query(ngrams, "a a a a a a a a a a a b b b b b b b b b b a b a");
    size = std::stoull(ngrams.error.substr(needs + 6));
    require(size > file.size(), "a file that is cut off needs more");
    if (size > 1 << 16) return;
  }
}

}  // namespace

FUZZ(bytes, size) {
  Draw draw(bytes, size);
  draw.one_in(2) ? fuzz_drawn_file(draw) : fuzz_real_file(draw);
  return 0;
}
