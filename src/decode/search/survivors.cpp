#include "decode/search/survivors.h"

#include <algorithm>

namespace rnnt::decode {
namespace {

// Some of the admitted will be outranked, and others must be there to take their places.
constexpr int kAdmittedPerSurvivor = 2;

template <double Standing::*kScore>
struct Ahead {
  bool operator()(const Standing& a, const Standing& b) const {
    return a.*kScore != b.*kScore ? a.*kScore > b.*kScore : a.candidate < b.candidate;
  }
};

}  // namespace

Survivors::Survivors(const SearchLimits& limits, bool lends)
    : limits_(limits),
      lends_(lends),
      with_loans_(kAdmittedPerSurvivor * limits.beam_width, limits.score_margin),
      without_loans_(kAdmittedPerSurvivor * limits.beam_width, limits.score_margin) {}

// A text that differs from N better ones only in its past can never be among the N best. Left in, such
// variants of old words would fill the beam.
void Survivors::drop_outranked(std::vector<Standing>& standings) {
  alike_.clear();
  size_t kept = 0;
  for (const Standing& standing : standings) {
    const int better = max(alike_.find(standing.outlook), 0);
    if (better == limits_.nbest) continue;
    alike_.set(standing.outlook, better + 1);
    standings[kept++] = standing;
  }
  standings.resize(kept);
}

void Survivors::choose(std::vector<Standing>& standings) {
  if (standings.size() <= 1) return;
  const auto width = static_cast<size_t>(limits_.beam_width);
  std::sort(standings.begin(), standings.end(), Ahead<&Standing::score>{});
  // Not in a search that prunes nothing: a later merge could still lift such a text.
  if (standings.size() > width || limits_.score_margin < kInfinity) drop_outranked(standings);

  const double lowest = standings[0].score - limits_.score_margin;
  size_t kept = 0;
  while (kept < min(width, standings.size()) && standings[kept].score >= lowest) ++kept;
  if (lends_ && kept < standings.size()) {
    const Ahead<&Standing::without_loan> ahead;
    by_sure_score_ = standings;
    const auto last = by_sure_score_.begin() + static_cast<int64_t>(min(width, standings.size())) - 1;
    std::nth_element(by_sure_score_.begin(), last, by_sure_score_.end(), ahead);
    const double best = std::min_element(by_sure_score_.begin(), last + 1, ahead)->without_loan;
    for (size_t i = kept; i < standings.size(); ++i) {
      const bool is_within = standings[i].without_loan >= best - limits_.score_margin;
      if (is_within && !ahead(*last, standings[i])) standings[kept++] = standings[i];
    }
  }
  standings.resize(kept);
}

}  // namespace rnnt::decode
