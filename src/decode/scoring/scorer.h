// What a search adds to the acoustic score of a token sequence: hotwords, and shallow fusion with the
// caller's language model.
//
// A scorer sees only tokens, one after another, and never changes, so searches and threads share one.
// The search keeps each text's Bonus, and its language-model state of state_words() 64-bit words.
//
//   Bonus bonus;
//   scorer.start(state);
//   scorer.extend(bonus, state, token, next_state);  // for each token
//   scorer.finish(bonus, state);
#pragma once

#include <cmath>
#include <utility>

#include "decode/scoring/hotwords.h"
#include "decode/scoring/language_model.h"
#include "decode/scoring/score_pair.h"

namespace rnnt::decode {

// What one text has earned so far. A new Bonus is the empty text's.
struct Bonus {
  double language = 0;
  double rewards = 0;   // of the hotwords that are complete
  double hotwords = 0;  // rewards and partial-match bonus
  int hotword_state = Hotwords::kStart;

  double total() const { return language + hotwords; }
  ScorePair scores() const { return {total(), language + rewards}; }
};

class Scorer {
 public:
  Scorer() = default;
  Scorer(Hotwords hotwords, const LanguageModel& model) : hotwords_(std::move(hotwords)), model_(model) {}

  // If false, every bonus is 0 and a search need not ask.
  bool has_bonuses() const { return model_.present() || !hotwords_.empty(); }

  // If false, no text ever holds a partial-match bonus.
  bool has_partial_bonus() const { return !hotwords_.empty(); }

  size_t state_words() const { return model_.state_words(); }

  // No token raises a bonus by more, rounding aside.
  double max_gain() const { return model_.max_score() + hotwords_.max_gain(); }

  // The size of the terms that `bonus` sums, which bounds its rounding error.
  double magnitude(const Bonus& bonus) const {
    return std::abs(bonus.language) + std::abs(bonus.rewards) + hotwords_.partial_bonus(bonus.hotword_state);
  }

  void start(uint64_t* state) const { model_.start(state); }

  void extend(Bonus& bonus, const uint64_t* state, int token, uint64_t* next_state) const {
    if (!hotwords_.empty()) {
      bonus.hotword_state = hotwords_.next(bonus.hotword_state, token);
      bonus.rewards += hotwords_.reward(bonus.hotword_state);
      bonus.hotwords = bonus.rewards + hotwords_.partial_bonus(bonus.hotword_state);
    }
    if (model_.present()) bonus.language += model_.advance(state, token, next_state);
  }

  // Adds the model's score for ending here, and takes back the partial-match bonus.
  void finish(Bonus& bonus, const uint64_t* state) const {
    bonus.language += model_.finish(state);
    bonus.hotwords = bonus.rewards;
  }

 private:
  Hotwords hotwords_;
  LanguageModel model_;
};

}  // namespace rnnt::decode
