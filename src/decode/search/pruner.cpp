#include "decode/search/pruner.h"

#include <algorithm>

namespace rnnt::decode {
namespace {

// Some of the admitted will be outranked, and others must be there to take their places.
constexpr int kAdmittedPerSurvivor = 2;

template <double CandidateScore::*kScore>
struct Ahead {
  bool operator()(const CandidateScore& a, const CandidateScore& b) const {
    return a.*kScore != b.*kScore ? a.*kScore > b.*kScore : a.candidate < b.candidate;
  }
};

}  // namespace

Pruner::Pruner(const SearchLimits& limits, bool has_partial_bonus)
    : limits_(limits),
      has_partial_bonus_(has_partial_bonus),
      with_partial_(kAdmittedPerSurvivor * limits.beam_width, limits.score_margin),
      without_partial_(kAdmittedPerSurvivor * limits.beam_width, limits.score_margin) {}

// A text that differs from N better ones only in its past can never be among the N best. Left in, such
// variants of old words would fill the beam.
void Pruner::recombine(std::vector<CandidateScore>& candidate_scores) {
  count_of_key_.clear();
  size_t kept = 0;
  for (const CandidateScore& scored : candidate_scores) {
    const int better = max(count_of_key_.find(scored.recombination_key), 0);
    if (better == limits_.nbest) continue;
    count_of_key_.set(scored.recombination_key, better + 1);
    candidate_scores[kept++] = scored;
  }
  candidate_scores.resize(kept);
}

void Pruner::choose(std::vector<CandidateScore>& candidate_scores) {
  if (candidate_scores.size() <= 1) return;
  const auto width = static_cast<size_t>(limits_.beam_width);
  std::sort(candidate_scores.begin(), candidate_scores.end(), Ahead<&CandidateScore::score>{});
  // Not in a search that prunes nothing: a later merge could still lift such a text.
  if (candidate_scores.size() > width || limits_.score_margin < kInfinity) recombine(candidate_scores);

  const double lowest = candidate_scores[0].score - limits_.score_margin;
  size_t kept = 0;
  while (kept < min(width, candidate_scores.size()) && candidate_scores[kept].score >= lowest) ++kept;
  if (has_partial_bonus_ && kept < candidate_scores.size()) {
    const Ahead<&CandidateScore::without_partial> ahead;
    by_sure_score_ = candidate_scores;
    const auto last = by_sure_score_.begin() + static_cast<int64_t>(min(width, candidate_scores.size())) - 1;
    std::nth_element(by_sure_score_.begin(), last, by_sure_score_.end(), ahead);
    const double best = std::min_element(by_sure_score_.begin(), last + 1, ahead)->without_partial;
    for (size_t i = kept; i < candidate_scores.size(); ++i) {
      const bool is_within = candidate_scores[i].without_partial >= best - limits_.score_margin;
      if (is_within && !ahead(*last, candidate_scores[i])) candidate_scores[kept++] = candidate_scores[i];
    }
  }
  candidate_scores.resize(kept);
}

}  // namespace rnnt::decode
