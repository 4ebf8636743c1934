// An n-gram model and a lexicon, matched to what a vocabulary writes: its case, its Unicode form, its units.
#pragma once

#include <memory>

#include "decode/scoring/lexicon.h"
#include "decode/scoring/model_units.h"

namespace rnnt::decode {

struct KnownWords {
  std::shared_ptr<const lm::Model> model;  // may be null
  Lexicon lexicon;
  ModelUnits units;
  bool minds_case;       // the model and the vocabulary both have both cases
  bool breaks_anywhere;  // the model is of words, but no token writes a space
};

// `lexicon` has words between white space. With `keeps_unlisted`, the model's other words keep their
// probabilities. Null if there is neither a model nor a word. Fails if the words cannot match the vocabulary.
std::shared_ptr<const KnownWords> index_words(const text::Vocabulary& vocabulary,
                                              std::shared_ptr<const lm::Model> model,
                                              std::string_view lexicon, bool keeps_unlisted);

}  // namespace rnnt::decode
