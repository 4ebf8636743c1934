#include "decode/search/pruner.h"

#include <algorithm>

namespace rnnt::decode {

// Hypothesis recombination. A text that differs from N better ones only in its past can never be among the N
// best. Left in, such variants of old words would fill the beam.
void Pruner::recombine() {
  by_key_.clear();
  size_t kept = 0;
  for (const CandidateScore& scored : scores_) {
    const int better = max(by_key_.find(scored.recombination_key), 0);
    if (better == limits_.nbest) continue;
    by_key_.set(scored.recombination_key, better + 1);
    scores_[kept++] = scored;
  }
  scores_.resize(kept);
}

// The same for an N of 1, which needs no order and so leaves less to sort.
void Pruner::keep_best_of_each_key() {
  by_key_.clear();
  size_t kept = 0;
  for (const CandidateScore& scored : scores_) {
    if (const int place = by_key_.find(scored.recombination_key); place == kNone) {
      by_key_.set(scored.recombination_key, static_cast<int>(kept));
      scores_[kept++] = scored;
    } else if (scored.is_before(scores_[place])) {
      scores_[place] = scored;
    }
  }
  scores_.resize(kept);
}

const std::vector<Candidate>& Pruner::survivors() {
  const auto width = static_cast<size_t>(limits_.beam_width);
  if (scores_.size() > 1) {
    // A search that prunes nothing must stay exact, and paths that merge later could still lift a worse text.
    const bool recombines = scores_.size() > width || limits_.score_margin < kInfinity;
    if (recombines && limits_.nbest == 1) keep_best_of_each_key();
    std::sort(scores_.begin(), scores_.end(),
              [](const CandidateScore& a, const CandidateScore& b) { return a.is_before(b); });
    if (recombines && limits_.nbest > 1) recombine();
  }

  survivors_.clear();
  for (const CandidateScore& scored : scores_) {
    if (survivors_.size() == width || scored.score.total < scores_[0].score.total - limits_.score_margin)
      break;
    survivors_.push_back({scored.score.total, 0, scored.candidate, 0});
  }
  if (survivors_.size() < scores_.size() && states_.scorer().has_partial_bonus()) {
    shortlists_.clear();
    for (const CandidateScore& scored : scores_)
      shortlists_.offer_without_partial(scored.score, 0, scored.candidate);
    shortlists_.add_best_without_partial(survivors_);
  }

  // With a closed lexicon, the audio could otherwise end with every survivor halfway through a word.
  const auto is_that_one = [&](const Candidate& other) { return other.source == best_at_word_end_.source; };
  if (best_at_word_end_.source != kNone && std::none_of(survivors_.begin(), survivors_.end(), is_that_one)) {
    survivors_.push_back(best_at_word_end_);
  }
  return survivors_;
}

}  // namespace rnnt::decode
