#include "decode/transducer/agenda.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "decode/search/log_add.h"

namespace rnnt::decode::transducer {

bool Agenda::would_admit(Position position, const ScorePair& score) const {
  const auto found = groups_.find(position);
  return found == groups_.end() || found->second.admitted.would_admit(score);
}

Agenda::Group& Agenda::group_at(Position position) {
  if (const auto found = groups_.find(position); found != groups_.end()) return found->second;
  if (spare_.empty())
    return groups_.emplace(position, Group{pruner_.admission_lists(), {}, {}}).first->second;
  Groups::node_type node = std::move(spare_.back());
  spare_.pop_back();
  node.key() = position;
  return groups_.insert(std::move(node)).position->second;
}

Hypothesis* Agenda::add(Position position, const std::shared_ptr<Prefix>& prefix, double acoustic) {
  const ScorePair score = prefix->bonus.scores().plus(acoustic);
  if (!(score.total > -kInfinity)) return nullptr;
  Group& group = group_at(position);
  if (const int found = group.place_of.find(prefix->identity); found != kNone) {
    Hypothesis& same_prefix = group.hypotheses[found];
    same_prefix.acoustic = log_add(same_prefix.acoustic, acoustic);
    return &same_prefix;
  }
  if (!group.admitted.would_admit(score) && !states_.can_end_in_closed_lexicon(prefix->text_state))
    return nullptr;
  group.admitted.offer(score);
  group.place_of.set(prefix->identity, static_cast<int>(group.hypotheses.size()));
  return &group.hypotheses.emplace_back(Hypothesis{prefix, acoustic, -kInfinity, Traceback::kEmpty, {}});
}

// The score that a hypothesis must exceed to be in the beam beside those at later positions. A prefix that
// waits at several positions counts once, or the durations of one text would fill the beam.
double Agenda::floor_of_competitors(int last_frame, double ScorePair::*score) {
  competitor_of_.clear();
  competitors_.clear();
  for_each([&](Position position, const Hypothesis& competitor) {
    if (position.frame > last_frame) return;
    const double own = competitor.scores().*score;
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
  const double floor = floor_of_competitors(last_frame, &ScorePair::total);
  const bool has_partial_bonus = states_.scorer().has_partial_bonus();
  pruner_.begin(
      {floor, has_partial_bonus ? floor_of_competitors(last_frame, &ScorePair::without_partial) : floor});
  for (int i = 0; i < static_cast<int>(group.hypotheses.size()); ++i) {
    const Hypothesis& own = group.hypotheses[i];
    // An LSTM remembers further back than last_tokens, but too faintly to keep a place in the beam for that.
    pruner_.enter(i, own.scores(), own.prefix->text_state, own.prefix->last_tokens);
  }
  survivors.clear();
  for (const Candidate& survivor : pruner_.survivors())
    survivors.push_back(std::move(group.hypotheses[survivor.source]));
  group.admitted.clear();
  group.place_of.clear();
  group.hypotheses.clear();
  spare_.push_back(std::move(node));
}

}  // namespace rnnt::decode::transducer
