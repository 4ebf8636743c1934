// What CTC keeps for each text in the beam.
//
// A path is one class for each frame, and spells the text that is left when repeats are merged and
// blanks dropped. "a a" spells "a" but "a blank a" spells "aa", so the paths of a text that end in a
// blank are extended differently from those that end in its last token. The two sums are the p_b and
// p_nb of prefix beam search.
#pragma once

#include "core/platform.h"
#include "decode/tokens/history.h"

namespace rnnt::decode::tokens {

// Some of the paths of one text.
struct PathSet {
  double sum = -kInfinity;       // log of their total probability
  double viterbi = -kInfinity;   // the score of the best path
  int starts = History::kEmpty;  // the frames at which the best path begins its tokens

  PathSet plus(double score) const { return {sum + score, viterbi + score, starts}; }
};

struct Paths {
  PathSet blank;        // the paths that end in a blank
  PathSet label;        // the paths that end in the last token
  double acoustic = 0;  // the sum of both

  static Paths of_empty_text() { return {{0, 0, History::kEmpty}, {}, 0}; }

  PathSet all() const {
    return {acoustic, max(blank.viterbi, label.viterbi),
            label.viterbi > blank.viterbi ? label.starts : blank.starts};
  }
};

}  // namespace rnnt::decode::tokens
