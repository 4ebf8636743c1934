// A model that is cut off, corrupt or of another kind is refused with its cause.
#include <chrono>
#include <random>
#include <thread>

#include "lm/ngram.h"
#include "support/catch.h"

using namespace test;
using namespace std::string_literals;

namespace {

constexpr std::string_view kArpa =
    "\\data\\\n"
    "ngram 1=3\n"
    "ngram 2=2\n"
    "\n"
    "\\1-grams:\n"
    "-99\t<s>\t-0.5\n"
    "-1\t</s>\n"
    "-2\ta\t-0.25\n"  // line 8
    "\n"
    "\\2-grams:\n"
    "-3\t<s> a\n"
    "-4\ta </s>\n"  // line 12
    "\n"
    "\\end\\\n";

void check_refused(const Ngrams& ngrams, const std::string& cause) {
  CAPTURE(ngrams.error, cause);
  CHECK(ngrams.status == RNNT_INVALID_ARGUMENT);
  CHECK(ngrams.model == nullptr);
  CHECK(ngrams.error.find(cause) != std::string::npos);
}

void check_edit(const std::string& old, const std::string& replacement, const std::string& cause) {
  check_refused(Ngrams::read(std::string(kArpa).replace(kArpa.find(old), old.size(), replacement)), cause);
}

template <class T>
void check_patch(const char* name, size_t offset, T value, const std::string& cause) {
  std::string bytes = ngram_file(name);
  overwrite(bytes, offset, value);
  CAPTURE(name, offset);
  check_refused(Ngrams::read(bytes), cause);
}

constexpr size_t kCounts = 108, kBody = 144;  // offsets in a binary of order 4

}  // namespace

TEST_CASE("N-grams: a fault in ARPA text is named with its line", "[cpu]") {
  REQUIRE(Ngrams::read(kArpa).status == RNNT_SUCCESS);
  check_edit("\\data\\", "data", "neither a KenLM binary nor ARPA");
  check_edit("ngram 1=3\nngram 2=2\n", "", "line 3: expected ngram 1=COUNT");
  check_edit("2=2", "3=2", "line 3: expected ngram 2=COUNT");
  check_edit("2=2", "2=-2", "line 3: expected ngram 2=COUNT");
  check_edit("2=2", "2=1", "line 12: there are more than the 1 2-grams");
  check_edit("1=3", "1=4", "line 10: the section ends after 3 of the 4 1-grams");
  check_edit("\\2-grams:", "\\3-grams:", R"(line 10: expected \2-grams: but found "\3-grams:")");
  check_edit("\\end\\", "\\3-grams:", "line 14: expected \\end\\");
  for (const std::string number :
       {"nan", "inf", "1e39", "-2,5", "-", ".", "-1e", "-1.2.3", "0x10", "\u22122"})
    check_edit("-2\t", number + '\t', "line 8: expected a log10 probability but found \"" + number + '"');
  check_edit("-0.25", "b", "line 8: expected a log10 back-off but found \"b\"");
  check_edit("-0.25", "-0.25 7", "line 8: \"7\" follows the back-off");
  check_edit("a </s>", "a", "line 12: too few words for a 2-gram");
  check_edit("a </s>", "a b", "line 12: the word \"b\" is not among the 1-grams");
  check_edit("a </s>", "a %s\x1b[2J", "the word \"%s?[2J\"");
  check_edit("a </s>", "a " + std::string(5000, 'x'), "xxx...\" is not among");
  check_edit("\ta\t", "\ta\0b\t"s, "line 8: the word \"a?b\" has a NUL");
  check_edit("\t<s>\t", "\tb\t", "without <s>");
  check_edit("\t</s>\n", "\tb\n", "without </s>");
  check_edit("\ta\t", '\t' + std::string(1 << 18, 'a') + '\t', "line 8: it is longer than");

  std::string counts = "\\data\\\n";
  for (int n = 1; n <= 11; ++n) counts += "ngram " + std::to_string(n) + "=1\n";
  check_refused(Ngrams::read(counts), "line 12: the order is above 10");
}

TEST_CASE("N-grams: a header's counts alone get no memory", "[cpu]") {
  check_edit("2=2", "2=999999999999999999", "line 14: the section ends after 2 of the");
  check_edit("1=3", "1=4000000000", "line 10: the section ends after 3 of the");
  check_edit("1=3", "1=5000000000", "line 2: there are more than 4294967294 words");
  for (const char* name : kNgramBinaries) {
    check_patch(name, kCounts + 8, uint64_t{1} << 47, "cut off or corrupt");
    check_patch(name, kCounts + 8, UINT64_MAX, "impossibly large");
    check_patch(name, kCounts, uint64_t{1} << 32, "impossibly large");
  }
}

TEST_CASE("N-grams: a file that is cut off anywhere says so", "[cpu]") {
  for (size_t size = std::strlen("\\data\\"); size < kArpa.size() - 1; ++size) {
    const std::string_view text = kArpa.substr(0, size);
    const auto line = 1 + std::count(text.begin(), text.end() - 1, '\n');
    check_refused(Ngrams::read(text), "line " + std::to_string(line) + ": the file is cut off");
  }
  for (const char* name : kNgramBinaries) {
    const std::string bytes = ngram_file(name);
    for (size_t size = 8; size < bytes.size(); size += size < 160 || size + 520 > bytes.size() ? 7 : 499) {
      CAPTURE(name, size);
      check_refused(Ngrams::read(std::string_view(bytes).substr(0, size)), "cut off");
    }
    check_refused(Ngrams::read(bytes.substr(0, bytes.size() - 1)), "cut off");
  }
}

TEST_CASE("N-grams: files of other kinds are named", "[cpu]") {
  const std::pair<std::string, const char*> files[] = {
      {"", "is empty"},
      {"\x1f\x8b\x08", "gzip"},
      {"BZh9", "bzip2"},
      {"\xfd\x37zXZ", "xz"},
      {"\x28\xb5\x2f\xfd", "zstd"},
      {"PK\x03\x04", "zip archive"},
      {"\xff\xfe\\\0d\0"s, "UTF-16"},
      {"\\\0d\0a\0t\0a\0\\\0"s, "UTF-16"},
      {"\xff\xfe\0\0\\\0\0\0"s, "UTF-32"},
      {"\\data\\\rngram 1=3\r", "CR alone"},
      {"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"},
      {"Trie Language Model", "Sphinx"},
      {"SRILM_BINARY_NGRAM_002\n", "SRILM"},
      {"blmt 3 4 5 6\n", "IRSTLM"},
      {"iARPA\n\n" + std::string(kArpa), "compile-lm"},
      {"<!DOCTYPE html>\n<title>Not found</title>\n", "neither a KenLM binary nor ARPA"},
  };
  for (const auto& [bytes, cause] : files) check_refused(Ngrams::read(bytes), cause);
  check_refused(Ngrams::load(ngram_path("absent")), "cannot open the model's file: No such file");
  check_refused(Ngrams::load(ngram_path("")), "directory");
}

TEST_CASE("N-grams: a fault in a binary's layout is named", "[cpu]") {
  for (const char* name : kNgramBinaries) {
    check_patch(name, 20, 'X', "first line is damaged");
    check_patch(name, 49, '4', "not of format version 5");
    check_patch(name, 60, uint32_t{0x0000803f}, "big-endian");
    check_patch(name, 88, uint8_t{1}, "has order 1");
    check_patch(name, 88, uint8_t{11}, "has order 11");
    check_patch(name, 96, uint32_t{1}, "rest costs");
    check_patch(name, 96, uint32_t{6}, "unknown type 6");
    check_patch(name, 100, uint8_t{0}, "longer than its header says");
    check_patch(name, 104, uint32_t{2}, "unknown version 2");
    check_patch(name, kCounts + 16, uint64_t{1}, "corrupt");
    check_patch(name, kBody + 4, UINT32_MAX, "counts of words disagree");
    check_refused(Ngrams::read(ngram_file(name) + "more"), "other bytes follow");
    check_refused(Ngrams::read(ngram_file(name).insert(50, "\r")), "line ends were converted");
    check_refused(Ngrams::read(ngram_file(name).replace(34, 16, "incomplete\n")), "did not finish");
  }
  for (const float slots_per_entry : {0.5F, NAN, INFINITY})
    check_patch("probing.bin", 92, slots_per_entry, "impossible size");
  const size_t words = Ngrams::load(ngram_path("trie.bin")).info().words;
  check_patch("quantised.bin", kBody + 8 + 8 * words, uint8_t{3}, "quantised values have an unknown version");
  check_patch("quantised.bin", kBody + 8 + 8 * words + 1, uint8_t{64}, "more than 25 bits");
  check_refused(Ngrams::read(ngram_file("probing.bin").replace(kBody + 8, 24 * words, 24 * words, 'x')),
                "no empty slot");
}

// Opening a binary does not read its tables, so it is queries that meet this damage.
TEST_CASE("N-grams: queries survive damage to a binary's tables", "[cpu]") {
  std::minstd_rand random(1);
  std::string text;
  for (const auto& row : ngram_scores()) text += row[0] + ' ';
  for (const char* name : kNgramBinaries) {
    const std::string sound = ngram_file(name);
    const double sound_score = Ngrams::read(sound).log10(text);
    int changed = 0;
    for (int round = 0; round < 40; ++round) {
      std::string bytes = sound;
      for (int left = 20; left > 0; --left)
        overwrite(bytes, kBody + random() % (bytes.size() - kBody - 4000), round % 2 == 0 ? ~0ULL : random());
      const Ngrams ngrams = Ngrams::read(bytes);
      if (ngrams.status != RNNT_SUCCESS) check_refused(ngrams, "corrupt");
      if (ngrams.status == RNNT_SUCCESS && ngrams.log10(text) != sound_score) ++changed;
    }
    CAPTURE(name);
    CHECK(changed > 10);
  }
}

TEST_CASE("N-grams: bad arguments and failing callbacks", "[cpu]") {
  rnnt_ngram_model* made = nullptr;
  CHECK(rnnt_ngram_model_load(nullptr, &made) == RNNT_INVALID_ARGUMENT);
  CHECK(rnnt_ngram_model_load(ngram_path("trie.bin").c_str(), nullptr) == RNNT_INVALID_ARGUMENT);
  CHECK(rnnt_ngram_model_read(nullptr, nullptr, &made) == RNNT_INVALID_ARGUMENT);
  for (int64_t count : {int64_t{-1}, INT64_MAX}) {
    const auto claim = [](void* context, void*, int64_t) { return *static_cast<int64_t*>(context); };
    CHECK(rnnt_ngram_model_read(claim, &count, &made) == RNNT_CALLBACK_FAILED);
  }
  CHECK(made == nullptr);
  rnnt_ngram_model_destroy(nullptr);

  const Ngrams ngrams = Ngrams::read(kArpa);
  const rnnt_ngram_model* model = ngrams.model.get();
  double score = 7;
  CHECK(rnnt_ngram_model_score(nullptr, "a", 1, 0, &score, nullptr) == RNNT_INVALID_ARGUMENT);
  CHECK(rnnt_ngram_model_score(model, nullptr, 1, 0, &score, nullptr) == RNNT_INVALID_ARGUMENT);
  CHECK(rnnt_ngram_model_score(model, "a", -1, 0, &score, nullptr) == RNNT_INVALID_ARGUMENT);
  CHECK(rnnt_ngram_model_score(model, "a", 1, 4, &score, nullptr) == RNNT_INVALID_ARGUMENT);
  CHECK(rnnt_ngram_model_score(model, "a", 1, 0, nullptr, nullptr) == RNNT_INVALID_ARGUMENT);
  CHECK(score == 7);
  CHECK(rnnt_ngram_model_get_info(model, nullptr) == RNNT_INVALID_ARGUMENT);
  std::string words(ngrams.words().size() - 1, '.');
  CHECK(rnnt_ngram_model_get_words(model, words.data(), words.size()) == RNNT_BUFFER_TOO_SMALL);
  CHECK(words.find_first_not_of('.') == std::string::npos);
}

TEST_CASE("N-grams: a cancel check ends a load", "[cpu]") {
  int lines_left = 10000;
  const auto trickle = [](void* context, void* buffer, int64_t) -> int64_t {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    *static_cast<char*>(buffer) = '\n';
    return --*static_cast<int*>(context) > 0 ? 1 : 0;
  };
  rnnt_ngram_model* made = nullptr;
  rnnt_set_cancel_check([](void*) { return 1; }, nullptr);
  const rnnt_status status = rnnt_ngram_model_read(trickle, &lines_left, &made);
  rnnt_set_cancel_check(nullptr, nullptr);
  CHECK(status == RNNT_CANCELLED);
  CHECK(made == nullptr);
}
