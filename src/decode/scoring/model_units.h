// What an n-gram model's entries stand for. No file says so, but its words show it.
#pragma once

#include <string_view>
#include <vector>

#include "lm/model.h"
#include "text/vocabulary.h"

namespace rnnt::decode {

struct ModelUnits {
  enum Kind { kWords, kCharacters, kTokens };

  Kind kind = kWords;
  lm::WordId gap = lm::kUnknownWord;  // what a model of characters has between words, if anything
  std::vector<lm::WordId> of_token;   // in a model of tokens
};

// `words` are the model's, without <s>, </s> and <unk>. Fails for a model of another vocabulary's pieces.
ModelUnits find_units(const lm::Model& model, const std::vector<std::string_view>& words,
                      const text::Vocabulary& vocabulary);

// The model's words that are `word`, or else those that are `word` in another case or Unicode form.
std::vector<std::string> forms_in_model(std::string_view word, const lm::Model& model);

}  // namespace rnnt::decode
