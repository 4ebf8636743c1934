#include "decode/transducer/agenda.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "decode/search/log_add.h"

namespace rnnt::decode::transducer {

Agenda::Agenda(const SearchLimits& limits, const TextScorer& scorer, const TextStates& states)
    : limits_(limits), scorer_(scorer), states_(states) {}

bool Agenda::would_admit(Position position, double score, double without_partial) const {
  const auto found = groups_.find(position);
  return found == groups_.end() || found->second.pruner.would_admit(score, without_partial);
}

Agenda::Group& Agenda::group_at(Position position) {
  if (const auto found = groups_.find(position); found != groups_.end()) return found->second;
  if (spare_.empty())
    return groups_.emplace(position, Group{{limits_, scorer_.has_partial_bonus()}, {}, {}}).first->second;
  Groups::node_type node = std::move(spare_.back());
  spare_.pop_back();
  node.key() = position;
  return groups_.insert(std::move(node)).position->second;
}

// With a closed lexicon, the audio could otherwise end with every hypothesis halfway through a word.
bool Agenda::must_be_kept(const Prefix& prefix) const {
  return scorer_.words.is_closed() && states_.may_end(prefix.text_state);
}

Hypothesis* Agenda::add(Position position, const std::shared_ptr<Prefix>& prefix, double acoustic) {
  const double score = acoustic + prefix->bonus.total();
  const double without_partial = acoustic + prefix->bonus.without_partial();
  if (!(score > -kInfinity)) return nullptr;
  Group& group = group_at(position);
  if (const int found = group.place_of.find(prefix->identity); found != kNone) {
    Hypothesis& same_prefix = group.hypotheses[found];
    same_prefix.acoustic = log_add(same_prefix.acoustic, acoustic);
    return &same_prefix;
  }
  if (!group.pruner.would_admit(score, without_partial) && !must_be_kept(*prefix)) return nullptr;
  group.pruner.admit(score, without_partial);
  group.place_of.set(prefix->identity, static_cast<int>(group.hypotheses.size()));
  return &group.hypotheses.emplace_back(Hypothesis{prefix, acoustic, -kInfinity, Traceback::kEmpty});
}

// What it takes to be in the beam among those that wait. A prefix that waits at several stops counts once, or
// the durations of one text would fill the beam.
double Agenda::floor_of_competitors(int last_frame, double (Hypothesis::*score)() const) {
  competitor_of_.clear();
  competitors_.clear();
  for_each([&](Position position, const Hypothesis& competitor) {
    if (position.frame > last_frame) return;
    const double own = (competitor.*score)();
    if (const int found = competitor_of_.find(competitor.prefix->identity); found != kNone) {
      competitors_[found] = max(competitors_[found], own);
    } else {
      competitor_of_.set(competitor.prefix->identity, static_cast<int>(competitors_.size()));
      competitors_.push_back(own);
    }
  });
  if (competitors_.empty()) return -kInfinity;
  const double floor = *std::max_element(competitors_.begin(), competitors_.end()) - limits_.score_margin;
  if (competitors_.size() < static_cast<size_t>(limits_.beam_width)) return floor;
  const auto last = competitors_.begin() + limits_.beam_width - 1;
  std::nth_element(competitors_.begin(), last, competitors_.end(), std::greater<>());
  return max(floor, *last);
}

void Agenda::take_next(int last_frame, std::vector<Hypothesis>& survivors) {
  Groups::node_type node = groups_.extract(groups_.begin());
  Group& group = node.mapped();
  const double floor = floor_of_competitors(last_frame, &Hypothesis::score);
  const double floor_without_partial =
      scorer_.has_partial_bonus() ? floor_of_competitors(last_frame, &Hypothesis::score_without_partial)
                                  : floor;

  candidate_scores_.clear();
  CandidateScore kept{-kInfinity, 0, 0, kNone};
  for (int i = 0; i < static_cast<int>(group.hypotheses.size()); ++i) {
    const Hypothesis& own = group.hypotheses[i];
    // An LSTM remembers further back than last_tokens, but too faintly to keep a place in the beam for it.
    const uint64_t recombination_key =
        hashed(states_.recombination_key(own.prefix->text_state), own.prefix->last_tokens);
    const CandidateScore scored{own.score(), own.score_without_partial(), recombination_key, i};
    if (scored.score > floor || scored.without_partial > floor_without_partial)
      candidate_scores_.push_back(scored);
    if (scored.score > kept.score && must_be_kept(*own.prefix)) kept = scored;
  }
  group.pruner.choose(candidate_scores_);
  if (kept.candidate != kNone) candidate_scores_.push_back(kept);

  survivors.clear();
  for (const CandidateScore& scored : candidate_scores_) {
    Hypothesis& survivor = group.hypotheses[scored.candidate];
    if (survivor.prefix) survivors.push_back(std::move(survivor));
  }
  group.pruner.begin();
  group.place_of.clear();
  group.hypotheses.clear();
  spare_.push_back(std::move(node));
}

}  // namespace rnnt::decode::transducer
