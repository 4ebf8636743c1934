// N-gram models score as KenLM does, and as backing off is defined, however their files were written.
#include <filesystem>
#include <random>
#include <set>
#include <thread>

#include "lm/ngram.h"
#include "lm/random_model.h"
#include "support/catch.h"

using namespace test;

namespace {

std::string replaced(std::string text, const std::string& old, const std::string& replacement) {
  REQUIRE(text.find(old) != std::string::npos);
  for (size_t at = 0; (at = text.find(old, at)) != std::string::npos; at += replacement.size())
    text.replace(at, old.size(), replacement);
  return text;
}

std::vector<double> all_scores(const Ngrams& ngrams) {
  static const auto rows = ngram_scores();
  std::vector<double> scores(rows.size());
  for (size_t row = 0; row < rows.size(); ++row) scores[row] = ngrams.log10(rows[row][0]);
  return scores;
}

std::multiset<std::string> words_of(const Ngrams& ngrams) {
  std::multiset<std::string> words;
  std::istringstream lines(ngrams.words());
  for (std::string word; std::getline(lines, word);) words.insert(word);
  return words;
}

bool is_near(double actual, double expected) {
  return actual == expected || std::abs(actual - expected) < 1e-4;
}

Ngrams unigrams_with(const std::string& entry) {
  return Ngrams::read("\\data\\\nngram 1=3\n\\1-grams:\n-99 <s>\n-1 </s>\n" + entry + "\n\\end\\\n");
}

}  // namespace

TEST_CASE("N-grams: every format gives KenLM's scores, from a path or a callback", "[cpu]") {
  const auto rows = ngram_scores();
  REQUIRE(rows.size() == 61);
  REQUIRE(rows[0].size() == 8);
  for (size_t column = 1; column < rows[0].size(); ++column) {
    const std::string& name = rows[0][column];
    const std::string bytes = ngram_file(name);
    for (const Ngrams& ngrams :
         {Ngrams::load(ngram_path(name)), Ngrams::read(bytes), Ngrams::read(bytes, 7)}) {
      for (size_t row = 1; row < rows.size(); ++row) {
        const double score = ngrams.log10(rows[row][0]);
        CAPTURE(name, rows[row][0], rows[row][column], score);
        REQUIRE(is_near(score, std::stod(rows[row][column])));
      }
    }
  }
}

TEST_CASE("N-grams: a binary has the words and the size of its ARPA file", "[cpu]") {
  const Ngrams text = Ngrams::load(ngram_path("model.arpa"));
  CHECK(text.info().order == 4);
  CHECK(text.info().words == 286);
  CHECK(text.info().entries == 1458);
  CHECK(words_of(text).size() == 286);
  for (const char* word : {"<s>", "</s>", "<unk>", "the"}) CHECK(words_of(text).count(word) == 1);
  for (const char* name : kNgramBinaries) {
    CAPTURE(name);
    const Ngrams binary = Ngrams::load(ngram_path(name));
    CHECK(binary.info().order == 4);
    CHECK(binary.info().words == text.info().words);
    CHECK(binary.info().entries == text.info().entries);
    CHECK(words_of(binary) == words_of(text));

    // As build_binary -v writes it.
    std::string bytes = ngram_file(name);
    bytes.resize(bytes.size() - binary.info().word_bytes);
    bytes[100] = 0;
    const Ngrams wordless = Ngrams::read(bytes);
    CHECK(wordless.words().empty());
    CHECK(all_scores(wordless) == all_scores(binary));
  }
}

TEST_CASE("N-grams: pruned models of every order follow the definition", "[cpu]") {
  std::minstd_rand random(1);
  for (int round = 0; round < 200; ++round) {
    const RandomModel reference([&](size_t count) { return static_cast<int>(random() % count); });
    const Ngrams ngrams = Ngrams::read(reference.arpa());
    for (const std::string& letters : reference.texts()) {
      CAPTURE(round, letters);
      REQUIRE(is_near(ngrams.log10(RandomModel::spell(letters)), reference.log10(letters)));
    }
  }
}

TEST_CASE("N-grams: ARPA text scores the same however it was saved", "[cpu]") {
  const std::string clean = ngram_file("model.arpa"), mark = "\xef\xbb\xbf";
  const std::pair<const char*, std::string> variants[] = {
      {"CRLF", replaced(clean, "\n", "\r\n")},
      {"byte-order mark", mark + clean},
      {"both", mark + replaced(clean, "\n", "\r\n")},
      {"spaces for tabs", replaced(clean, "\t", "    ")},
      {"tabs for spaces", replaced(clean, " ", "\t")},
      {"indented, with trailing spaces", replaced(clean, "\n", " \n  ")},
      {"double spaced", replaced(clean, "\n", "\n\n")},
      {"no blank lines", replaced(clean, "\n\n", "\n")},
      {"no last line feed", clean.substr(0, clean.size() - 1)},
      {"padded counts", replaced(clean, "=", " =   ")},
      {"SRILM's <s>", replaced(clean, "\n0\t<s>\t", "\n-99\t<s>\t")},
      {"SRILM's omitted back-offs", replaced(clean, "\t0\n", "\n")},
      {"Sphinx's prose", "A model.\nIt begins at the \\data\\ mark:\n\\data\\ is next\n\n" + clean},
      {"Sphinx's <UNK>", replaced(clean, "<unk>", "<UNK>")},
      {"a note at the end", clean + "Made in 2020.\n"},
      // The reader takes 256 KiB at a time.
      {"lines across refills", replaced(clean, "\t", std::string(301, ' '))},
  };
  const std::vector<double> expected = all_scores(Ngrams::read(clean));
  for (const auto& [name, text] : variants) {
    CAPTURE(name);
    CHECK(all_scores(Ngrams::read(text)) == expected);
  }
}

TEST_CASE("N-grams: numbers in each notation", "[cpu]") {
  const std::pair<std::string, double> numbers[] = {{"-2", -2},
                                                    {"-2.", -2},
                                                    {"-.5", -0.5},
                                                    {"-0", 0},
                                                    {"-1.5e-2", -0.015},
                                                    {"-15E+0", -15},
                                                    {"-1e-400", 0},
                                                    {"-inf", -HUGE_VAL},
                                                    {"-Infinity", -HUGE_VAL},
                                                    {"+3.2e-08", 0},
                                                    {"0.00025", 0},
                                                    {"-0000000000000000000001.25", -1.25},
                                                    {"-1e400", -HUGE_VAL},
                                                    {"-1.23456789012345678901234567890", -1.2345679}};
  for (const auto& [text, expected] : numbers) {
    CAPTURE(text);
    CHECK(is_near(unigrams_with(text + " a").log10("a", 0), expected));
  }
}

TEST_CASE("N-grams: only spaces, tabs and line ends separate words", "[cpu]") {
  for (const std::string word :
       {"naïve", "a\u00a0b", "你\u3000好", "a\fb", "\x01", "\xe9t\xe9", "\\end\\", "-1.5"}) {
    CAPTURE(word);
    const Ngrams ngrams = unigrams_with("-2\t" + word);
    CHECK(is_near(ngrams.log10(word, 0), -2));
    CHECK(words_of(ngrams).count(word) == 1);
  }
}

TEST_CASE("N-grams: boundaries, unknown words and repeated entries", "[cpu]") {
  const Ngrams ngrams = Ngrams::read(
      "\\data\\\nngram 1=4\nngram 2=3\n"
      "\\1-grams:\n-99 <s> -8\n-4 </s>\n-2 a -16\n-7 a\n"
      "\\2-grams:\n-0.5 <s> a\n-0.25 a </s>\n-7 <s> a\n\\end\\\n");
  CHECK(is_near(ngrams.log10("a", 0), -2));
  CHECK(is_near(ngrams.log10("a", RNNT_SENTENCE_START), -0.5));
  CHECK(is_near(ngrams.log10("a", RNNT_SENTENCE_END), -2.25));
  CHECK(is_near(ngrams.log10(" \ta\r\n"), -0.75));
  CHECK(is_near(ngrams.log10(""), -12));
  CHECK(ngrams.info().entries == 6);

  double score = 0;
  int64_t unknown = 0;
  REQUIRE(rnnt_ngram_model_score(ngrams.model.get(), "a b c and not this", 5, 0, &score, &unknown) == 0);
  CHECK(is_near(score, (-2 - 16 - 100 - 100) * std::log(10.0)));
  CHECK(unknown == 2);
}

TEST_CASE("N-grams: tables that grow while text arrives lose nothing", "[cpu]") {
  constexpr int kWords = 30000;
  const auto word = [](int index) { return 'w' + std::to_string(index); };
  std::string text = "\\data\\\nngram 1=30002\nngram 2=0\nngram 3=29998\n\\1-grams:\n-9 <s>\n-9 </s>\n", all;
  for (int index = 0; index < kWords; ++index) {
    text += "-4 " + word(index) + '\n';
    all += word(index) + ' ';
  }
  text += "\\2-grams:\n\\3-grams:\n";
  for (int index = 2; index < kWords; ++index)
    text += "-1 " + word(index - 2) + ' ' + word(index - 1) + ' ' + word(index) + '\n';
  CHECK(is_near(Ngrams::read(text + "\\end\\\n").log10(all, 0), -8 - (kWords - 2)));
}

TEST_CASE("N-grams: a path is UTF-8, in any script", "[cpu]") {
  namespace fs = std::filesystem;
  const fs::path folder =
      fs::temp_directory_path() / fs::u8path("modèles 语言 😀 " + std::to_string(std::random_device()()));
  REQUIRE(fs::create_directory(folder));
  for (const char* name : {"model.arpa", "trie.bin"}) {
    fs::copy_file(fs::u8path(ngram_path(name)), folder / name);
    CHECK(all_scores(Ngrams::load((folder / name).u8string())) == all_scores(Ngrams::load(ngram_path(name))));
  }
  // Windows would refuse if a model had left its file open or mapped.
  CHECK(fs::remove_all(folder) == 3);
}

TEST_CASE("N-grams: threads share a model", "[cpu]") {
  for (const char* name : {"model.arpa", "probing.bin", "quantised_array.bin"}) {
    const Ngrams ngrams = Ngrams::load(ngram_path(name));
    const std::vector<double> expected = all_scores(ngrams);
    int agreed[4] = {};
    std::vector<std::thread> threads;
    for (int& count : agreed) {
      threads.emplace_back([&] {
        for (int round = 0; round < 50; ++round) count += all_scores(ngrams) == expected ? 1 : 0;
      });
    }
    for (std::thread& thread : threads) thread.join();
    for (const int count : agreed) CHECK(count == 50);
  }
}
