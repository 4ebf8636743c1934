// CTC prefix beam search over one utterance.
#pragma once

#include "decode/frames.h"
#include "decode/history.h"
#include "decode/results.h"
#include "decode/scorer.h"
#include "decode/shortlist.h"

namespace rnnt::decode {

// Pruning that is off is infinitely wide.
struct SearchLimits {
  int beam_width;
  int nbest;
  int max_classes;
  double class_margin;
  double score_margin;
};

// Use it under cpu::KernelFloatMode. After an exception it can only be destroyed.
class Beam {
 public:
  Beam(const RowFormat& format, const SearchLimits& limits, const Scorer& scorer);

  int frames_seen() const { return frame_; }

  void feed(const Frames& frames, int utterance, int count);
  void finish();
  Decoded best() const;

 private:
  // The paths of a prefix that end in a blank, or those that end in its last token.
  struct Paths {
    double sum = -kInfinity;
    double peak = -kInfinity;      // the score of the best one
    int starts = History::kEmpty;  // the frames at which that one begins its tokens

    Paths plus(double score) const { return {sum + score, peak + score, starts}; }
  };

  // The scorer's view of a prefix.
  struct Bonus {
    double language = 0;
    double rewards = 0;
    double hotwords = 0;  // rewards and loan
    int hotword_state = Hotwords::kStart;

    double total() const { return language + hotwords; }
  };

  struct Hypothesis {
    Paths blank;
    Paths label;
    double acoustic = 0;
    double score = 0;
    Bonus bonus;
    int prefix = History::kEmpty;
    int last = kNone;

    Paths all() const {
      return {acoustic, greater(blank.peak, label.peak),
              label.peak > blank.peak ? label.starts : blank.starts};
    }

    // Those that may go on to begin `token`: a repeat needs a blank first.
    Paths before(int token) const { return token == last ? blank : all(); }
  };

  // The extension of `parent` by this hypothesis's last token is this hypothesis.
  struct Kin {
    int parent;
    int next_with_token;
    int covered_token;  // the token being offered, if this one's extension by it is in the beam
  };

  struct Choice {
    double score;
    int token;
  };

  void step(double* row);
  void find_parents();
  void offer_stays(const double* row);
  void offer_extensions(double* row);
  bool offer_token(int token, double token_score);
  bool may_enter(double score, double token_score) const;
  double score_extension(int source, int token);
  void offer(double score, int token, int source);
  void promote(const double* row);
  void sweep();

  RowFormat format_;
  SearchLimits limits_;
  const Scorer& scorer_;
  bool has_bonuses_;
  size_t state_words_;
  RowReader reader_;

  int frame_ = 0;
  bool finite_ = true;
  std::vector<Hypothesis> beam_;  // best first
  std::vector<uint64_t> states_;  // the language model's, by rank
  Prefixes prefixes_;
  History starts_;

  // The rest lasts one frame.
  Shortlist shortlist_;
  double max_gain_ = 0;
  std::vector<Kin> kin_;
  std::vector<int> rank_of_prefix_;
  std::vector<int> first_with_token_;
  std::vector<Choice> choices_;
  std::vector<Hypothesis> stays_;
  std::vector<Bonus> slot_bonuses_;
  std::vector<uint64_t> slot_states_;
  std::vector<Hypothesis> next_beam_;
  std::vector<uint64_t> next_states_;
};

}  // namespace rnnt::decode
