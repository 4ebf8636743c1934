// A score with and without the partial-match bonus, which a text may yet lose. Pruning needs both.
#pragma once

namespace rnnt::decode {

struct ScorePair {
  double total;
  double without_partial;

  ScorePair plus(double score) const { return {total + score, without_partial + score}; }

  // Whether either score is above its own floor.
  bool exceeds(const ScorePair& floor) const {
    return total > floor.total || without_partial > floor.without_partial;
  }
};

}  // namespace rnnt::decode
