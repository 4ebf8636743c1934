// The hypotheses that wait to be expanded, grouped by the stop that they have reached.
//
// A stop is a frame and the number of labels already emitted on it. Every arc leads to a later stop, so when
// the earliest one is taken, all the paths into it have arrived and merged. Its hypotheses have heard the
// same audio, and compete fairly. They must also be good enough beside those that have gone further, since
// going on can only cost them more; that is what lets a search skip the frames that a duration jumps.
#pragma once

#include <map>

#include "decode/search/survivors.h"
#include "decode/search/text_search.h"
#include "decode/transducer/prefix.h"

namespace rnnt::decode::transducer {

struct Stop {
  int frame;
  int symbols;

  bool operator<(const Stop& other) const {
    return frame != other.frame ? frame < other.frame : symbols < other.symbols;
  }
};

struct Hypothesis {
  std::shared_ptr<Prefix> prefix;
  double acoustic;  // the sum of its paths
  double peak;      // the best of them
  int timeline;     // that one's tokens

  double score() const { return acoustic + prefix->credit.total(); }
  double score_without_loan() const { return acoustic + prefix->credit.without_loan(); }
};

class Agenda {
 public:
  Agenda(const SearchLimits& limits, const TextScorer& scorer, const TextStates& states);

  bool empty() const { return stops_.empty(); }
  Stop next_stop() const { return stops_.begin()->first; }

  // Whether a new hypothesis that scores so could be added.
  bool has_room_for(Stop stop, double score, double without_loan) const;

  // Adds paths to the hypothesis of this prefix at this stop. Null if there is none, and no room for one.
  Hypothesis* add(Stop stop, const std::shared_ptr<Prefix>& prefix, double acoustic);

  // Removes the earliest stop, and gives its survivors, best first. Those past `last_frame` are no rivals.
  void take_next(int last_frame, std::vector<Hypothesis>& survivors);

  // Calls visit(stop, hypothesis), earliest stop first.
  template <class Visit>
  void for_each(const Visit& visit) {
    for (auto& [stop, group] : stops_) {
      for (Hypothesis& hypothesis : group.hypotheses) visit(stop, hypothesis);
    }
  }
  template <class Visit>
  void for_each(const Visit& visit) const {
    for (const auto& [stop, group] : stops_) {
      for (const Hypothesis& hypothesis : group.hypotheses) visit(stop, hypothesis);
    }
  }

 private:
  struct Group {
    Survivors survivors;
    KeyTable place_of;
    std::vector<Hypothesis> hypotheses;
  };
  using Stops = std::map<Stop, Group>;

  Group& group_at(Stop stop);
  bool must_be_kept(const Prefix& prefix) const;
  double floor_of_rivals(int last_frame, double (Hypothesis::*score)() const);

  SearchLimits limits_;
  const TextScorer& scorer_;
  const TextStates& states_;
  Stops stops_;
  std::vector<Stops::node_type> spare_;  // emptied groups, which keep their memory

  // The rest is scratch.
  std::vector<Standing> standings_;
  KeyTable rival_of_;
  std::vector<double> rivals_;
};

}  // namespace rnnt::decode::transducer
