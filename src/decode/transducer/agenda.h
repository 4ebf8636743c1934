// The hypotheses that wait to be expanded, grouped by the position that they have reached.
//
// A position is a frame and the number of labels already emitted on that frame. Every arc leads to a later
// position, so when the earliest position is taken, all the paths into it have arrived and merged. Its
// hypotheses have heard the same audio, and compete fairly. They must also beat the hypotheses at later
// positions, since catching up can only lower a score. That lets a search skip the frames that a duration
// jumps.
#pragma once

#include <climits>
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

// How far a path has got in the speech.
struct Progress {
  int last_sound = INT_MIN;  // the frame of its last token, marks aside
  int blank_end = 0;         // in greedy search, the end of a blank in which it has stopped to hear opinions
  int64_t claimed = 0;       // in a beam, the sounds of the SpeechMap that its words have passed
};

struct Hypothesis {
  std::shared_ptr<Prefix> prefix;
  double acoustic;    // log of the total probability of its paths
  double viterbi;     // the score of the best path
  int best_path;      // a node of the search's Traceback
  Progress progress;  // of that path

  double score() const { return acoustic + prefix->bonus.total(); }
  ScorePair scores() const { return prefix->bonus.scores().plus(acoustic); }
};

class Agenda {
 public:
  Agenda(const SearchLimits& limits, const TextStates& states)
      : limits_(limits), states_(states), pruner_(limits, states) {}

  bool empty() const { return groups_.empty(); }
  Position next_position() const { return groups_.begin()->first; }

  // Whether add() would take a new hypothesis with this score.
  bool would_admit(Position position, const ScorePair& score) const;

  // Adds paths to the hypothesis of this prefix at this position. Null if a new one would score too low.
  Hypothesis* add(Position position, const std::shared_ptr<Prefix>& prefix, double acoustic);

  // Removes the earliest position, and gives its survivors, best first. Nothing past `last_frame` competes.
  void take_next(int last_frame, std::vector<Hypothesis>& survivors);

  // Calls visit(position, hypothesis), earliest position first.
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
