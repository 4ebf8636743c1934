// The best texts so far, and the choice of the next ones.
//
// The beam scores, ranks and prunes texts, which here are sequences of token ids. Their alignments with the
// audio belong to the decoder that drives the beam, in `Paths`: any copyable type with a member
// `acoustic`, the log-probability of the text. In one step each hypothesis may stay as it is, and may
// be extended by one token:
//
//   Beam<Paths> beam(limits, scorer, paths_of_the_empty_text);
//   for each step:
//     beam.begin_step(classes);
//     beam.offer_stay(rank, paths);               // for each hypothesis
//     beam.offer_token(token, token_score, ...);  // for each token, best first, while any can enter
//     beam.end_step(...);
//   beam.finish();
//   beam.best(...);                               // also between steps
//
// The textbook search scores every extension of every hypothesis, then keeps the best. This search keeps the
// same extensions, but tries them best first, and stops when no other could enter the beam.
//
// Call a beam under threads::KernelFloatMode. After an exception, it can only be destroyed.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "decode/scoring/scorer.h"
#include "decode/search/limits.h"
#include "decode/search/shortlists.h"
#include "decode/tokens/history.h"
#include "decode/tokens/parents.h"
#include "decode/tokens/results.h"

namespace rnnt::decode::tokens {

template <class Paths>
class Beam {
 public:
  struct Hypothesis {
    Paths paths;
    double score = 0;  // acoustic and bonus
    Bonus bonus;
    int prefix = History::kEmpty;  // the text
    int last = kNone;              // its last token
  };

  // The scorer must outlive the beam.
  Beam(const SearchLimits& limits, const Scorer& scorer, const Paths& of_empty_text)
      : scorer_(scorer),
        has_bonuses_(scorer.has_bonuses()),
        state_words_(scorer.state_words()),
        nbest_(limits.nbest),
        hypotheses_(1),
        states_(state_words_),
        shortlists_(limits.beam_width, limits.score_margin, scorer.has_partial_bonus()) {
    hypotheses_[0].paths = of_empty_text;
    scorer_.start(states_.data());
  }

  // Hypotheses are named by their rank, 0 being the best. None is left once no text has a path.
  int size() const { return static_cast<int>(hypotheses_.size()); }
  bool empty() const { return hypotheses_.empty(); }
  const Hypothesis& operator[](int rank) const { return hypotheses_[rank]; }

  template <class Visit>
  void for_each_paths(const Visit& visit) {
    for (Hypothesis& hypothesis : hypotheses_) visit(hypothesis.paths);
  }

  // Stays false once a score, or a value in the input, has been NaN or +inf.
  bool finite() const { return finite_; }
  void mark_not_finite() { finite_ = false; }

  // The beam must not be empty. Tokens are below `classes`.
  void begin_step(int classes) {
    shortlists_.clear();
    parents_.find(hypotheses_, prefixes_, classes);
    stays_.resize(hypotheses_.size());
    bound_gain();
  }

  // The rank of the text that lacks only this text's last token, or kNone. offer_token skips the parent's
  // extension by that token, so the decoder must add those paths to the child's offer_stay.
  int parent(int rank) const { return parents_.parent(rank); }

  void offer_stay(int rank, const Paths& paths) {
    stays_[rank] = paths;
    offer(hypotheses_[rank].bonus.scores().plus(paths.acoustic), kNone, rank);
  }

  // Offers each hypothesis's extension by `token`, whose acoustic score is acoustic_of(hypothesis) and
  // at most the hypothesis's own plus `token_score`. False if neither this token nor a higher one
  // with the same score can enter the beam.
  template <class AcousticOf>
  bool offer_token(int token, double token_score, const AcousticOf& acoustic_of) {
    parents_.mark_parents(token);
    int rank = 0;
    for (; rank < size() && may_enter(rank, token, token_score); ++rank) {
      const double acoustic = acoustic_of(hypotheses_[rank]);
      if (parents_.has_child(rank, token) || acoustic == -kInfinity) continue;
      if (has_bonuses_) {
        offer_with_bonus(acoustic, token, rank);
      } else {
        offer({acoustic, acoustic}, token, rank);
      }
    }
    return rank > 0;
  }

  // After the offers so far, no token with a lower score than this can enter the beam.
  double lowest_useful_token_score() const {
    const double leader = hypotheses_[0].score;
    const double slack = 4 * kRoundingSlack * (std::abs(shortlists_.floor()) + std::abs(leader) + max_gain_);
    return shortlists_.floor() - (leader + max_gain_ + slack);
  }

  // Makes the best offers the beam. Most extensions lose, so only now do the winners get a node in the
  // history, and their Paths from paths_of(hypothesis, token).
  template <class PathsOf>
  void end_step(const PathsOf& paths_of) {
    parents_.forget(hypotheses_);
    const std::vector<Candidate>& ranked = shortlists_.ranked();
    next_hypotheses_.resize(ranked.size());
    next_states_.resize(ranked.size() * state_words_);
    for (size_t rank = 0; rank < ranked.size(); ++rank) {
      const auto [score, token, source, slot] = ranked[rank];
      const Hypothesis& old = hypotheses_[source];
      Hypothesis& next = next_hypotheses_[rank];
      next.score = score;
      if (token == kNone) {
        next.paths = stays_[source];
        next.bonus = old.bonus;
        next.prefix = old.prefix;
        next.last = old.last;
      } else {
        next.paths = paths_of(old, token);
        next.bonus = has_bonuses_ ? slot_bonuses_[slot] : Bonus{};
        next.prefix = prefixes_.extend(old.prefix, token);
        next.last = token;
      }
      if (state_words_ > 0) {
        std::copy_n(token == kNone ? state_of(source) : state_in(slot), state_words_,
                    &next_states_[rank * state_words_]);
      }
    }
    hypotheses_.swap(next_hypotheses_);
    states_.swap(next_states_);
    collect_garbage();
  }

  // Ends the texts, and ranks them by their final scores. No step may follow.
  void finish() {
    for (int rank = 0; finite_ && rank < size(); ++rank) {
      Hypothesis& hypothesis = hypotheses_[rank];
      scorer_.finish(hypothesis.bonus, state_of(rank));
      hypothesis.score = hypothesis.paths.acoustic + hypothesis.bonus.total();
      finite_ = hypothesis.score < kInfinity;
    }
    std::stable_sort(hypotheses_.begin(), hypotheses_.end(),
                     [](const Hypothesis& a, const Hypothesis& b) { return a.score > b.score; });
    while (!empty() && hypotheses_.back().score == -kInfinity) hypotheses_.pop_back();
  }

  // The N best. frames_of(paths) gives the frame at which each token begins.
  template <class FramesOf>
  Decoded best(const FramesOf& frames_of) const {
    if (!finite_) return {RNNT_OUTCOME_NOT_FINITE, {}};
    if (empty()) return {RNNT_OUTCOME_NO_PATH, {}};
    Decoded decoded;
    for (int rank = 0; rank < min(nbest_, size()); ++rank) {
      const Hypothesis& hypothesis = hypotheses_[rank];
      decoded.transcripts.push_back(
          {prefixes_.sequence(hypothesis.prefix),
           frames_of(hypothesis.paths),
           hypothesis.score,
           {hypothesis.paths.acoustic, hypothesis.bonus.language, hypothesis.bonus.hotwords}});
    }
    return decoded;
  }

 private:
  // Far more than the relative error of a few sums taken in another order.
  static constexpr double kRoundingSlack = 0x1p-40;

  const uint64_t* state_of(size_t rank) const { return states_.data() + rank * state_words_; }
  uint64_t* state_in(size_t slot) { return slot_states_.data() + slot * state_words_; }

  void bound_gain() {
    if (!has_bonuses_) return;
    double magnitude = 0;
    for (const Hypothesis& hypothesis : hypotheses_) {
      magnitude = max(magnitude, scorer_.magnitude(hypothesis.bonus));
    }
    max_gain_ = scorer_.max_gain();
    max_gain_ += kRoundingSlack * (magnitude + max_gain_);
  }

  bool may_enter(int rank, int token, double token_score) const {
    const double score = hypotheses_[rank].score;
    // Without bonuses the bound is exact, so a candidate that would lose a tie can be skipped too.
    if (!has_bonuses_) return shortlists_.by_total().would_keep(score + token_score, token, rank);
    const double slack = kRoundingSlack * std::abs(score) + kRoundingSlack * std::abs(token_score);
    return score + max_gain_ + slack + token_score >= shortlists_.floor();
  }

  // The scorer writes into the first shortlist's spare slot. The second list may then need a copy.
  void offer_with_bonus(double acoustic, int token, int source) {
    const int slot = shortlists_.by_total().spare_slot();
    const int second_slot = shortlists_.without_partial().spare_slot();
    if (const size_t needed = max(slot, second_slot) + 1; needed > slot_bonuses_.size()) {
      slot_bonuses_.resize(needed);
      slot_states_.resize(needed * state_words_);
    }
    Bonus& bonus = slot_bonuses_[slot];
    bonus = hypotheses_[source].bonus;
    scorer_.extend(bonus, state_of(source), token, state_in(slot));
    offer(bonus.scores().plus(acoustic), token, source);
    if (shortlists_.without_partial().spare_slot() == second_slot) return;
    slot_bonuses_[second_slot] = bonus;
    std::copy_n(state_in(slot), state_words_, state_in(second_slot));
  }

  void offer(const ScorePair& score, int token, int source) {
    if (score.total < kInfinity) {
      shortlists_.offer(score, token, source);
    } else {
      finite_ = false;
    }
  }

  void collect_garbage() {
    if (!prefixes_.needs_collection()) return;
    prefixes_.collect_garbage([&](const auto& visit) {
      for (Hypothesis& hypothesis : hypotheses_) visit(hypothesis.prefix);
    });
  }

  const Scorer& scorer_;
  bool has_bonuses_;
  size_t state_words_;
  int nbest_;

  bool finite_ = true;
  std::vector<Hypothesis> hypotheses_;  // best first
  std::vector<uint64_t> states_;        // the language model's, by rank
  Prefixes prefixes_;

  // The rest lasts one step.
  Shortlists shortlists_;
  Parents parents_;
  double max_gain_ = 0;  // the most that one token can add to a bonus, rounding included
  std::vector<Paths> stays_;
  std::vector<Bonus> slot_bonuses_;  // of the extensions on the shortlists
  std::vector<uint64_t> slot_states_;
  std::vector<Hypothesis> next_hypotheses_;
  std::vector<uint64_t> next_states_;
};

}  // namespace rnnt::decode::tokens
