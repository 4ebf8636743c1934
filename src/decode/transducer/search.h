// A transducer search, greedy or with a beam. search.cpp drives it. For each hypothesis, rescue.cpp chooses a
// state of the predictor, and arcs.cpp follows the arcs of that state's cell.
//
// The textbook search can stall: after a full stop, a predictor may expect nothing more, and stay on the
// blank through whole sentences. A beam even seeks such states, since blanks then cost nothing. So a text
// that has paused gets a second opinion on its blanks, from another state of the predictor. Greedy search
// asks earlier states, and puts their answers on trial. A beam asks greedy search, and speaks where that
// does.
#pragma once

#include <array>
#include <optional>

#include "decode/transducer/agenda.h"
#include "decode/transducer/model.h"
#include "decode/transducer/speech_map.h"
#include "decode/transducer/trial.h"
#include "decode/transducer/window.h"

namespace rnnt::decode::transducer {

struct SearchSettings {
  SearchLimits limits;
  int max_symbols;
  bool asks_earlier_states;  // greedy search's second opinion
  bool keeps_speech;         // neither a beam nor a scorer chooses between speech and silence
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
  // All but the settings must outlive the search. `speech` is optional: greedy search writes it, and a beam
  // follows it.
  Search(const Model& model, const TextScorer& scorer, const SearchSettings& settings, Window& window,
         SpeechMap* speech);

  int first_needed_frame() const;

  // As in Utterance. take() returns the end of the logits that it took.
  bool ask(int look_ahead, Requests& requests);
  const float* take(const float* logits, int64_t stride);

  void finish();
  TimedTexts best() const;
  LivePaths live_paths() const;

 private:
  using State = std::shared_ptr<Prefix>;  // a prefix, for its predictor's state
  using Opinions = std::array<State, 3>;  // null for none

  // The model is in doubt between two arcs whose scores are this close.
  static constexpr double kDoubt = 2;

  bool is_greedy() const { return limits_.beam_width == 1; }
  bool is_guided() const { return speech_ != nullptr && !is_greedy(); }
  const text::Vocabulary& vocabulary() const { return *scorer_.vocabulary; }

  // Calls visit(position, hypothesis) for each that waits, earliest position first.
  template <class Visit>
  void for_each_live(const Visit& visit) const {
    for (size_t i = expanded_; i < beam_.size(); ++i) visit(position_, beam_[i]);
    agenda_.for_each(visit);
  }

  bool advance();
  bool can_expand(int frame) const;
  void take_next_position();
  void ask_cells(const State& state, int first, int frames, Requests& requests);
  void ask_prediction(const State& state, Requests& requests);
  void ask_likely_predictions(Requests& requests);

  // In rescue.cpp. Each bool is false if a cell is missing.
  const Cell* cell_of(const State& state);
  Opinions opinions_on(const Hypothesis& source);
  bool expand_in_beam(const Hypothesis& source);
  bool expand_greedily(const Hypothesis& source);
  bool hear_opinions(const Hypothesis& source, const Move& blank);

  // In arcs.cpp.
  enum Kind { kMark, kFirstPiece, kLaterPiece };
  struct BestOfKinds {
    std::array<double, 3> scores{-kInfinity, -kInfinity, -kInfinity};
    double sound() const { return max(scores[kFirstPiece], scores[kLaterPiece]); }
  };
  struct Allowed {
    bool blank = true;
    std::array<bool, 3> labels{true, true, true};  // by kind
  };
  bool is_last_label_of_frame() const;
  Allowed allowed_by_guide(const Hypothesis& source, const State& state) const;
  Kind kind_of(const Hypothesis& source, int token) const;
  BestOfKinds best_of_each_kind(const Hypothesis& source, const Cell& cell) const;
  bool hides_speech(const Cell& cell, const ScoredToken& label) const;
  bool may_replace_best(const Hypothesis& source, const Cell& cell, const ScoredToken& label) const;
  void follow_best_labels(const Hypothesis& source, const State& state);
  void follow_likely_arcs(const Hypothesis& source, const State& state);
  int frames_until_due(const Progress& progress, int from) const;
  int separator_before(const Hypothesis& source, const State& state) const;
  State extend(const Hypothesis& source, const State& state, const Cell& cell, const ScoredToken& label);
  void follow_blanks(const Hypothesis& source, const Cell& cell, int longest);
  void follow_blank(const Hypothesis& source, const Move& move, int blank_end);
  void follow_label(const Hypothesis& source, const State& state, const Cell& cell, const ScoredToken& label,
                    const State& extended);
  bool is_plausible(const Move& move) const;
  Position position_after(int frames, bool is_label) const;

  const Model& model_;
  const TextScorer& scorer_;
  SearchLimits limits_;
  int max_symbols_;
  bool keeps_speech_;
  CellReader reader_;
  Window& window_;
  SpeechMap* speech_;

  LivePrefixes prefixes_;  // declared first, to outlive every member that holds a prefix
  State start_;            // null unless earlier states are asked
  State borrowed_;         // from the word that greedy search begins at position_
  Traceback traceback_;
  Agenda agenda_;
  Position position_{0, 0};
  std::vector<Hypothesis> beam_;  // the survivors at position_
  size_t expanded_ = 0;           // how many of them have been expanded
  size_t refused_ = 0;            // how many opinions on the next one have been refused
  std::optional<Trial> trial_;    // of the next opinion
  std::vector<Prefix*> asked_;
};

}  // namespace rnnt::decode::transducer
