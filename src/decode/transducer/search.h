// The transducer search of one utterance, greedy or with a beam. It runs neither the predictor nor the
// joiner: it asks for the cells that it needs, so that many utterances can share a pass over the weights.
//
//   for (;;) {
//     if (search.ask(look_ahead, requests)) { predict and join; search.take(logits, stride); }
//     else if (frames are left)             { fill search.add_frames(count); }
//     else if (!search.is_ending())         { search.end_frames(); }
//     else break;
//   }
//   search.finish();
#pragma once

#include "decode/transducer/agenda.h"
#include "decode/transducer/model.h"

namespace rnnt::decode::transducer {

struct SearchSettings {
  SearchLimits limits;
  int max_symbols;
  int num_threads;
  int max_kernels;
};

// What the searches of a batch want from the next pass.
struct Requests {
  struct Cell {
    const Prefix* prefix;
    const float* frame;
  };
  std::vector<Prefix*> predictions;
  std::vector<Cell> cells;
};

class Search {
 public:
  // The model and the scorer must outlive the search.
  Search(const Model& model, const TextScorer& scorer, const SearchSettings& settings);

  // Where the caller must write the next `count` frames, after the encoder's projection.
  float* add_frames(int count);
  void end_frames() { is_ending_ = true; }
  bool is_ending() const { return is_ending_; }
  void reject_frames() { is_finite_ = false; }

  // False if the search can go no further with the frames that it has. A lone hypothesis in a run of blanks
  // may ask about `look_ahead` frames at once.
  bool ask(int look_ahead, Requests& requests);

  // Takes the logits of the cells that ask() requested, in that order.
  void take(const float* logits, int64_t stride);

  void finish();
  TimedTexts best() const;
  LivePaths live_paths() const;

 private:
  bool is_greedy() const { return limits_.beam_width == 1; }
  bool advance();
  bool can_expand(int frame) const;
  void ask_prediction(const std::shared_ptr<Prefix>& prefix, Requests& requests);
  void ask_likely_predictions(Requests& requests);
  void expand(const Hypothesis& source, const Cell& cell);
  void expand_greedily(const Hypothesis& source, const Cell& cell);
  std::shared_ptr<Prefix> extend(const Hypothesis& source, const Cell& cell, const ScoredToken& label);
  void follow_blanks(const Hypothesis& source, const Cell& cell);
  bool follow_labels(const Hypothesis& source, const Cell& cell);
  void follow_label(const Hypothesis& source, const Cell& cell, const ScoredToken& label,
                    const std::shared_ptr<Prefix>& extended);
  Position position_after(int frames, bool is_label) const;

  const Model& model_;
  const TextScorer& scorer_;
  SearchLimits limits_;
  int max_symbols_;
  CellReader reader_;

  // The projected frames [first_frame_, frames_).
  std::vector<float> window_;
  int first_frame_ = 0;
  int frames_ = 0;
  bool is_ending_ = false;
  bool is_finite_ = true;

  LivePrefixes prefixes_;  // declared first, to outlive every member that holds a prefix
  Traceback traceback_;
  Agenda agenda_;
  Position position_{0, 0};
  std::vector<Hypothesis> beam_;  // the survivors at position_
  size_t expanded_ = 0;           // how many of them have been expanded
  std::vector<Prefix*> asked_;
};

}  // namespace rnnt::decode::transducer
