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

struct Standing {
  double score;
  double without_loan;
  uint64_t outlook;  // equal for candidates that will fare alike from here on
  int candidate;
};

class Survivors {
 public:
  Survivors(const SearchLimits& limits, bool lends);

  void begin() {
    with_loans_.clear();
    without_loans_.clear();
  }

  // Whether a candidate that scores so is still worth making.
  bool has_room_for(double score, double without_loan) const {
    return score > with_loans_.floor() || (lends_ && without_loan > without_loans_.floor());
  }

  void admit(double score, double without_loan) {
    with_loans_.offer(score, 0, 0);
    if (lends_) without_loans_.offer(without_loan, 0, 0);
  }

  // Leaves the survivors, best first.
  void choose(std::vector<Standing>& standings);

 private:
  void drop_outranked(std::vector<Standing>& standings);

  SearchLimits limits_;
  bool lends_;
  // Only their floors are used.
  Shortlist with_loans_;
  Shortlist without_loans_;
  KeyTable alike_;
  std::vector<Standing> by_sure_score_;
};

}  // namespace rnnt::decode
