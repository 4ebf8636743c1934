// Decoding from its definitions, with no thought for speed. Rows are taken as log-probabilities.
#pragma once

#include <map>

#include "support/decode_call.h"

namespace test {

struct EnumeratedText {
  Text text;                                // without frames
  std::map<Tokens, double> viterbi_scores;  // the best path for each way to place the tokens
};

// Every text with a finite score, from all V^T paths.
std::map<Tokens, EnumeratedText> enumerate_texts(const Decoding& decoding, const Rows& rows);

// Scores every extension of every prefix, then sorts and cuts.
Texts textbook_search(const Decoding& decoding, const Rows& rows);

}  // namespace test
