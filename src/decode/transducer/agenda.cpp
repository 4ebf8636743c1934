#include "decode/transducer/agenda.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "decode/search/log_add.h"

namespace rnnt::decode::transducer {

Agenda::Agenda(const SearchLimits& limits, const TextScorer& scorer, const TextStates& states)
    : limits_(limits), scorer_(scorer), states_(states) {}

bool Agenda::has_room_for(Stop stop, double score, double without_loan) const {
  const auto found = stops_.find(stop);
  return found == stops_.end() || found->second.survivors.has_room_for(score, without_loan);
}

Agenda::Group& Agenda::group_at(Stop stop) {
  if (const auto found = stops_.find(stop); found != stops_.end()) return found->second;
  if (spare_.empty()) return stops_.emplace(stop, Group{{limits_, scorer_.lends()}, {}, {}}).first->second;
  Stops::node_type node = std::move(spare_.back());
  spare_.pop_back();
  node.key() = stop;
  return stops_.insert(std::move(node)).position->second;
}

// With a closed lexicon, the audio could otherwise end with every hypothesis halfway through a word.
bool Agenda::must_be_kept(const Prefix& prefix) const {
  return scorer_.words.is_closed() && states_.may_end(prefix.text_state);
}

Hypothesis* Agenda::add(Stop stop, const std::shared_ptr<Prefix>& prefix, double acoustic) {
  const double score = acoustic + prefix->credit.total();
  const double without_loan = acoustic + prefix->credit.without_loan();
  if (!(score > -kInfinity)) return nullptr;
  Group& group = group_at(stop);
  if (const int found = group.place_of.find(prefix->identity); found != kNone) {
    Hypothesis& twin = group.hypotheses[found];
    twin.acoustic = log_add(twin.acoustic, acoustic);
    return &twin;
  }
  if (!group.survivors.has_room_for(score, without_loan) && !must_be_kept(*prefix)) return nullptr;
  group.survivors.admit(score, without_loan);
  group.place_of.set(prefix->identity, static_cast<int>(group.hypotheses.size()));
  return &group.hypotheses.emplace_back(Hypothesis{prefix, acoustic, -kInfinity, Timelines::kEmpty});
}

// What it takes to be in the beam among those that wait. A prefix that waits at several stops counts once, or
// the durations of one text would fill the beam.
double Agenda::floor_of_rivals(int last_frame, double (Hypothesis::*score)() const) {
  rival_of_.clear();
  rivals_.clear();
  for_each([&](Stop stop, const Hypothesis& rival) {
    if (stop.frame > last_frame) return;
    const double own = (rival.*score)();
    if (const int found = rival_of_.find(rival.prefix->identity); found != kNone) {
      rivals_[found] = max(rivals_[found], own);
    } else {
      rival_of_.set(rival.prefix->identity, static_cast<int>(rivals_.size()));
      rivals_.push_back(own);
    }
  });
  if (rivals_.empty()) return -kInfinity;
  const double floor = *std::max_element(rivals_.begin(), rivals_.end()) - limits_.score_margin;
  if (rivals_.size() < static_cast<size_t>(limits_.beam_width)) return floor;
  const auto last = rivals_.begin() + limits_.beam_width - 1;
  std::nth_element(rivals_.begin(), last, rivals_.end(), std::greater<>());
  return max(floor, *last);
}

void Agenda::take_next(int last_frame, std::vector<Hypothesis>& survivors) {
  Stops::node_type node = stops_.extract(stops_.begin());
  Group& group = node.mapped();
  const double floor = floor_of_rivals(last_frame, &Hypothesis::score);
  const double floor_without_loans =
      scorer_.lends() ? floor_of_rivals(last_frame, &Hypothesis::score_without_loan) : floor;

  standings_.clear();
  Standing kept{-kInfinity, 0, 0, kNone};
  for (int i = 0; i < static_cast<int>(group.hypotheses.size()); ++i) {
    const Hypothesis& own = group.hypotheses[i];
    // An LSTM remembers further back than last_tokens, but too faintly to keep a place in the beam for it.
    const uint64_t outlook = hashed(states_.outlook(own.prefix->text_state), own.prefix->last_tokens);
    const Standing standing{own.score(), own.score_without_loan(), outlook, i};
    if (standing.score > floor || standing.without_loan > floor_without_loans) standings_.push_back(standing);
    if (standing.score > kept.score && must_be_kept(*own.prefix)) kept = standing;
  }
  group.survivors.choose(standings_);
  if (kept.candidate != kNone) standings_.push_back(kept);

  survivors.clear();
  for (const Standing& standing : standings_) {
    Hypothesis& survivor = group.hypotheses[standing.candidate];
    if (survivor.prefix) survivors.push_back(std::move(survivor));
  }
  group.survivors.begin();
  group.place_of.clear();
  group.hypotheses.clear();
  spare_.push_back(std::move(node));
}

}  // namespace rnnt::decode::transducer
