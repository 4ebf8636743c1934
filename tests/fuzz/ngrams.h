// What the fuzzers of n-gram models share.
#pragma once

#include "../lm/ngram.h"
#include "draw.h"

namespace fuzz {

inline size_t draw_offset(Draw& draw) {
  const size_t low = draw.below(256);
  return low + size_t{256} * draw.below(256);
}

// A file is refused with a cause, or else answers every question.
inline void query(const test::Ngrams& ngrams, const std::string& text) {
  require(succeeded(ngrams.status) == (ngrams.model != nullptr), "only a success makes a model");
  if (ngrams.model == nullptr) {
    require(ngrams.status == RNNT_INVALID_ARGUMENT, "a small file does not exhaust memory");
    return;
  }
  const rnnt_ngram_info info = ngrams.info();
  require(info.order >= 1 && info.order <= 10 && info.words >= 1 && info.entries >= info.words,
          "a sane size");
  const std::string words = ngrams.words();
  require(words.empty() || words.back() == '\n', "words fill the bytes that they asked for");
  ngrams.log10(words.substr(0, 100), 0);
  const double first = ngrams.log10(text), second = ngrams.log10(text);
  require(first == second || std::isnan(first), "a score does not change");
}

}  // namespace fuzz
