// Chooses which candidates of a step go on, for the searches that score text.
//
// Each step is begin(), any number of admit(), then choose() among the admitted, whose scores may have grown
// since by merging. As in Beam, a text survives if it is among the best with loans or among the best without.
#pragma once

#include <vector>

#include "decode/search/key_table.h"
#include "decode/search/limits.h"
#include "decode/search/shortlist.h"

namespace rnnt::decode {

struct CandidateScore {
  double score;
  double without_partial;
  uint64_t recombination_key;  // equal for candidates that will fare alike from here on
  int candidate;
};

class Pruner {
 public:
  Pruner(const SearchLimits& limits, bool has_partial_bonus);

  void begin() {
    with_partial_.clear();
    without_partial_.clear();
  }

  // Whether a candidate that scores so is still worth making.
  bool would_admit(double score, double without_partial) const {
    return score > with_partial_.floor() ||
           (has_partial_bonus_ && without_partial > without_partial_.floor());
  }

  void admit(double score, double without_partial) {
    with_partial_.offer(score, 0, 0);
    if (has_partial_bonus_) without_partial_.offer(without_partial, 0, 0);
  }

  // Leaves the survivors, best first.
  void choose(std::vector<CandidateScore>& candidate_scores);

 private:
  void recombine(std::vector<CandidateScore>& candidate_scores);

  SearchLimits limits_;
  bool has_partial_bonus_;
  // Only their floors are used.
  Shortlist with_partial_;
  Shortlist without_partial_;
  KeyTable count_of_key_;
  std::vector<CandidateScore> by_sure_score_;
};

}  // namespace rnnt::decode
