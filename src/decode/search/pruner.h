// Chooses which candidates of a step survive, for the searches that give text.
//
// A step first makes its candidates, and skips those that its admission_lists() would not admit. Once all
// paths have merged into the candidates, it calls begin(), enter() for each candidate, and survivors().
#pragma once

#include <vector>

#include "decode/scoring/text_scorer.h"
#include "decode/search/key_table.h"
#include "decode/search/limits.h"
#include "decode/search/shortlists.h"

namespace rnnt::decode {

class Pruner {
 public:
  // The states must outlive the pruner.
  Pruner(const SearchLimits& limits, const TextStates& states)
      : limits_(limits), states_(states), shortlists_(shortlists_of(limits.beam_width)) {}

  // Twice the beam's width, since recombination removes some candidates and others must take their places.
  Shortlists admission_lists() const { return shortlists_of(2 * limits_.beam_width); }

  // A candidate must exceed `floor` to compete.
  void begin(const ScorePair& floor = {-kInfinity, -kInfinity}) {
    floor_ = floor;
    scores_.clear();
    best_at_word_end_ = {-kInfinity, 0, kNone, 0};
  }

  // `last_tokens` stands for the tokens that the acoustic model's next scores depend on.
  void enter(int candidate, const ScorePair& score, int text_state, uint64_t last_tokens) {
    if (score.exceeds(floor_)) {
      scores_.push_back({score, hashed(states_.recombination_key(text_state), last_tokens), candidate});
    }
    if (score.total > best_at_word_end_.score && states_.can_end_in_closed_lexicon(text_state)) {
      best_at_word_end_ = {score.total, 0, candidate, 0};
    }
  }

  // Best first. Each one's `source` is the number that it was entered with.
  const std::vector<Candidate>& survivors();

 private:
  struct CandidateScore {
    ScorePair score;
    uint64_t recombination_key;  // equal for candidates that will score alike from here on
    int candidate;

    bool is_before(const CandidateScore& other) const {
      return score.total != other.score.total ? score.total > other.score.total : candidate < other.candidate;
    }
  };

  Shortlists shortlists_of(int width) const {
    return {width, limits_.score_margin, states_.scorer().has_partial_bonus()};
  }
  void recombine();
  void keep_best_of_each_key();

  SearchLimits limits_;
  const TextStates& states_;

  // The rest lasts one step.
  ScorePair floor_{};
  std::vector<CandidateScore> scores_;
  Candidate best_at_word_end_{};
  KeyTable by_key_;
  Shortlists shortlists_;
  std::vector<Candidate> survivors_;
};

}  // namespace rnnt::decode
