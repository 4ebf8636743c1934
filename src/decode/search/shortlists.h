// Pruning with hotwords. A text that is partway through a hotword holds a partial-match bonus, which it may
// never earn. Such texts could fill the beam and push out the right one. So a candidate survives if it is
// among the best with that bonus, or among the best without. Without hotwords, one shortlist is enough.
#pragma once

#include "decode/scoring/score_pair.h"
#include "decode/search/shortlist.h"

namespace rnnt::decode {

class Shortlists {
 public:
  Shortlists(int width, double margin, bool has_partial_bonus)
      : has_partial_bonus_(has_partial_bonus),
        by_total_(width, margin, 0),
        without_partial_(width, margin, 1) {}

  const Shortlist& by_total() const { return by_total_; }
  const Shortlist& without_partial() const { return without_partial_; }

  void clear() {
    by_total_.clear();
    without_partial_.clear();
  }

  // Neither list keeps a candidate whose total is below this.
  double floor() const {
    return has_partial_bonus_ ? min(by_total_.floor(), without_partial_.floor()) : by_total_.floor();
  }

  bool would_admit(const ScorePair& score) const {
    return score.total > by_total_.floor() ||
           (has_partial_bonus_ && score.without_partial > without_partial_.floor());
  }

  void offer(const ScorePair& score, int token = 0, int source = 0) {
    by_total_.offer(score.total, token, source);
    if (has_partial_bonus_) offer_without_partial(score, token, source);
  }

  // The candidates of both lists, by their totals, best first. No offer may follow until clear.
  const std::vector<Candidate>& ranked() {
    std::vector<Candidate>& best = by_total_.ranked();
    add_best_without_partial(best);
    return best;
  }

  // The second halves of offer() and ranked(), for a caller that has already ranked its candidates by total.
  void offer_without_partial(const ScorePair& score, int token, int source) {
    if (score.without_partial < without_partial_.floor()) return;
    const size_t slot = without_partial_.spare_slot();
    if (slot >= totals_.size()) totals_.resize(2 * slot);
    totals_[slot] = score.total;
    without_partial_.offer(score.without_partial, token, source);
  }

  void add_best_without_partial(std::vector<Candidate>& best_by_total) const {
    const auto count = static_cast<int64_t>(best_by_total.size());
    if (!has_partial_bonus_ || count == 0) return;
    const Candidate last = best_by_total.back();
    for (Candidate candidate : without_partial_.kept()) {
      if (candidate.score < without_partial_.floor()) continue;
      candidate.score = totals_[candidate.slot];
      // A candidate that is not behind the last is there already.
      if (Better{}(last, candidate)) best_by_total.push_back(candidate);
    }
    std::sort(best_by_total.begin() + count, best_by_total.end(), Better{});
  }

 private:
  bool has_partial_bonus_;
  Shortlist by_total_;
  Shortlist without_partial_;
  std::vector<double> totals_;  // of the second list's candidates, by slot
};

}  // namespace rnnt::decode
