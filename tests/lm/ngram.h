// N-gram models through the C interface, for the tests and the fuzzers.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <fstream>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "rnnt_ngram.h"

namespace test {

constexpr const char* kNgramBinaries[] = {"probing.bin", "trie.bin", "quantised.bin", "array.bin",
                                          "quantised_array.bin"};

inline std::string ngram_path(const std::string& name) { return TEST_DATA "/ngrams/" + name; }

inline std::string ngram_file(const std::string& name) {
  std::ostringstream bytes;
  if (!(bytes << std::ifstream(ngram_path(name), std::ios::binary).rdbuf()))
    throw std::runtime_error("cannot read " + ngram_path(name));
  return bytes.str();
}

// The rows of scores.tsv. The first names a file in each column, and the others begin with a sentence.
inline std::vector<std::vector<std::string>> ngram_scores() {
  std::vector<std::vector<std::string>> rows;
  std::istringstream lines(ngram_file("scores.tsv"));
  for (std::string line; std::getline(lines, line);) {
    std::istringstream cells(line);
    rows.emplace_back();
    for (std::string cell; std::getline(cells, cell, '\t');) rows.back().push_back(cell);
  }
  return rows;
}

// A model, or why there is none.
struct Ngrams {
  rnnt_status status = RNNT_SUCCESS;
  std::string error;
  std::shared_ptr<rnnt_ngram_model> model;

  static Ngrams load(const std::string& path) {
    rnnt_ngram_model* made = nullptr;
    const rnnt_status status = rnnt_ngram_model_load(path.c_str(), &made);
    return {status, made};
  }

  // The callback gives at most `piece` bytes at a time.
  static Ngrams read(std::string_view bytes, size_t piece = SIZE_MAX) {
    struct Source {
      std::string_view rest;
      size_t piece;
    } source{bytes, piece};
    const auto give = [](void* context, void* buffer, int64_t capacity) -> int64_t {
      auto& [rest, most] = *static_cast<Source*>(context);
      const size_t count = rest.copy(static_cast<char*>(buffer), std::min<size_t>(capacity, most));
      rest.remove_prefix(count);
      return static_cast<int64_t>(count);
    };
    rnnt_ngram_model* made = nullptr;
    const rnnt_status status = rnnt_ngram_model_read(give, &source, &made);
    return {status, made};
  }

  double log10(std::string_view text, int boundaries = RNNT_SENTENCE_START | RNNT_SENTENCE_END) const {
    double score = 0;
    check(rnnt_ngram_model_score(model.get(), text.data(), static_cast<int64_t>(text.size()), boundaries,
                                 &score, nullptr));
    return score / std::log(10.0);
  }

  rnnt_ngram_info info() const {
    rnnt_ngram_info found{sizeof found, 0, 0, 0, 0};
    check(rnnt_ngram_model_get_info(model.get(), &found));
    return found;
  }

  std::string words() const {
    std::vector<char> text(info().word_bytes);
    check(rnnt_ngram_model_get_words(model.get(), text.data(), static_cast<int64_t>(text.size())));
    return {text.begin(), text.end()};
  }

 private:
  Ngrams(rnnt_status result, rnnt_ngram_model* made)
      : status(result),
        error(result == RNNT_SUCCESS ? "" : rnnt_last_error()),
        model(made, rnnt_ngram_model_destroy) {}

  void check(rnnt_status result) const {
    if (result != RNNT_SUCCESS) throw std::runtime_error(error.empty() ? rnnt_last_error() : error);
  }
};

template <class T>
void overwrite(std::string& bytes, size_t offset, T value) {
  if (offset + sizeof value <= bytes.size()) std::memcpy(&bytes[offset], &value, sizeof value);
}

}  // namespace test
