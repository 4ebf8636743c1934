// The hypotheses that wait to be expanded, grouped by the stop that they have reached.
//
// A stop is a frame and the number of labels already emitted on it. Every arc leads to a later stop, so when
// the earliest one is taken, all the paths into it have arrived and merged. Its hypotheses have heard the
// same audio, and compete fairly. They must also be good enough beside those that have gone further, since
// going on can only cost them more; that is what lets a search skip the frames that a duration jumps.
#pragma once

#include <map>

#include "decode/search/pruner.h"
#include "decode/search/text_search.h"
#include "decode/transducer/prefix.h"

namespace rnnt::decode::transducer {

struct Position {
  int frame;
  int symbols;

  bool operator<(const Position& other) const {
    return frame != other.frame ? frame < other.frame : symbols < other.symbols;
  }
};

struct Hypothesis {
  std::shared_ptr<Prefix> prefix;
  double acoustic;  // the sum of its paths
  double viterbi;   // the best of them
  int best_path;    // that one's tokens

  double score() const { return acoustic + prefix->bonus.total(); }
  ScorePair scores() const { return prefix->bonus.scores().plus(acoustic); }
};

class Agenda {
 public:
  Agenda(const SearchLimits& limits, const TextStates& states)
      : limits_(limits), states_(states), pruner_(limits, states) {}

  bool empty() const { return groups_.empty(); }
  Position next_position() const { return groups_.begin()->first; }

  // Whether a new hypothesis that scores so could be added.
  bool would_admit(Position position, const ScorePair& score) const;

  // Adds paths to the hypothesis of this prefix at this stop. Null if there is none, and no room for one.
  Hypothesis* add(Position position, const std::shared_ptr<Prefix>& prefix, double acoustic);

  // Removes the earliest stop, and gives its survivors, best first. Those past `last_frame` are no rivals.
  void take_next(int last_frame, std::vector<Hypothesis>& survivors);

  // Calls visit(stop, hypothesis), earliest stop first.
  template <class Visit>
  void for_each(const Visit& visit) {
    for (auto& [position, group] : groups_) {
      for (Hypothesis& hypothesis : group.hypotheses) visit(position, hypothesis);
    }
  }
  template <class Visit>
  void for_each(const Visit& visit) const {
    for (const auto& [position, group] : groups_) {
      for (const Hypothesis& hypothesis : group.hypotheses) visit(position, hypothesis);
    }
  }

 private:
  struct Group {
    Shortlists admitted;
    KeyTable place_of;
    std::vector<Hypothesis> hypotheses;
  };
  using Groups = std::map<Position, Group>;

  Group& group_at(Position position);
  double floor_of_competitors(int last_frame, double ScorePair::*score);

  SearchLimits limits_;
  const TextStates& states_;
  Groups groups_;
  std::vector<Groups::node_type> spare_;  // emptied groups, which keep their memory

  // The rest is scratch.
  Pruner pruner_;
  KeyTable competitor_of_;
  std::vector<double> competitors_;
};

}  // namespace rnnt::decode::transducer
