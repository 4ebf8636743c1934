// Contextual biasing: finds hotwords in a growing text, with an Aho-Corasick automaton over tokens.
//
// A state stands for the longest suffix of the text that begins some hotword. A hotword pays its reward only
// when it is complete, by which time the beam could have dropped the text. So a text that is partway through
// a hotword holds a partial-match bonus, which it loses if the match breaks off. See Zhao et al.,
// "Shallow-Fusion End-to-End Contextual Biasing", Interspeech 2019.
#pragma once

#include <functional>
#include <vector>

#include "core/edge_table.h"

namespace rnnt::decode {

class Hotwords {
 public:
  static constexpr int kStart = 0;

  Hotwords() = default;
  // bonus_for(word, matched) gives the partial-match bonus or, once all tokens have matched, the reward.
  Hotwords(const int32_t* tokens, const int64_t* offsets, int64_t count,
           const std::function<double(int64_t, int)>& bonus_for);

  bool empty() const { return states_.size() == 1; }

  int next(int state, int token) const {
    for (;; state = states_[state].failure_link) {
      const int child = edges_.find(state, token);
      if (child != kNone) return child;
      if (state == kStart) return kStart;
    }
  }

  // Paid on arrival, for the hotwords that end here.
  double reward(int state) const { return states_[state].reward; }

  // Held while in this state, for the hotwords that may yet be completed.
  double partial_bonus(int state) const { return states_[state].partial_bonus; }

  // No token raises the sum of the rewards and the partial-match bonus by more.
  double max_gain() const { return max_gain_; }

 private:
  struct State {
    int failure_link = kStart;  // the longest proper suffix that is a state
    double reward = 0;
    double partial_bonus = 0;
  };

  std::vector<State> states_{State{}};
  EdgeTable edges_;
  double max_gain_ = 0;
};

}  // namespace rnnt::decode
