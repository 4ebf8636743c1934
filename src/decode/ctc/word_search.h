// CTC prefix beam search over text, in which all spellings (tokenisations) of one text are one hypothesis.
//
// A hypothesis is a text together with its last token, since that token decides whether the next frame's
// class is a repeat. Two candidates for the same pair merge as they are made. Hypotheses that differ only in
// their last token merge at their next token, or in the result.
#pragma once

#include <vector>

#include "decode/search/pruner.h"
#include "decode/search/score_reader.h"
#include "decode/search/text_search.h"

namespace rnnt::decode::ctc {

class WordSearch final : public TextSearch {
 public:
  // The scorer must outlive the search.
  WordSearch(const RowFormat& format, const SearchLimits& limits, const TextScorer& scorer);

  void feed(const Frames& frames, int utterance, int count, threads::Cancellation& cancellation) override;
  void finish() override;
  TimedTexts best() const override;
  LivePaths live_paths() const override;

 private:
  // The paths of a hypothesis that end in a blank, or those that end in its last token.
  struct PathSet {
    double sum = -kInfinity;          // log of their total probability
    double viterbi = -kInfinity;      // the score of the best path, which the rest describes
    int earlier = Traceback::kEmpty;  // all tokens but the last
    int start = 0;                    // the last token's frames
    int end = 0;
    float probability_sum = 0;  // of the last token, over those frames
  };

  struct Hypothesis {
    PathSet blank;
    PathSet label;
    double acoustic;  // the sum of both
    ScorePair bonus;
    int state;  // in states_
    int last;   // token

    const PathSet& best_paths() const { return label.viterbi > blank.viterbi ? label : blank; }
  };

  void step(const double* row);
  void choose_classes(const double* row);
  void pass_blank(double score);
  void offer_stays(const double* row);
  void offer_extensions(const ScoredToken& choice);
  Hypothesis* candidate_for(const Hypothesis& source, const ScoredToken& choice, double acoustic,
                            bool may_join);
  void keep_survivors();
  void collect_garbage();
  bool begins_with_space(int token) const { return scorer_.vocabulary->spelling(token).rfind(' ', 0) == 0; }
  static TimedToken last_token(const PathSet& paths, int token);

  RowFormat format_;
  SearchLimits limits_;
  SearchLimits asked_limits_;  // with a closed lexicon, these margins prune only the result
  const TextScorer& scorer_;
  ScoreReader reader_;

  int frame_ = 0;
  int best_class_ = kNone;  // of the last frame
  int last_gap_ = kNone;    // the frame at which the best classes last began a word
  bool finite_ = true;
  std::vector<Hypothesis> beam_;  // best first
  TextStates states_;
  Traceback traceback_;

  // The rest lasts one frame.
  std::vector<double> row_;
  double lowest_class_ = 0;
  double lowest_for_hotwords_ = 0;
  std::vector<ScoredToken> choices_;  // the classes within the limits, best first, without the blank
  std::vector<Hypothesis> candidates_;
  KeyTable candidate_of_;
  Pruner pruner_;
  Shortlists admitted_;
};

}  // namespace rnnt::decode::ctc
