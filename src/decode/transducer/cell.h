// The arcs that leave a cell, which is a frame together with the tokens so far, read from its logits.
#pragma once

#include <vector>

#include "cpu/kernels/kernel_set.h"
#include "decode/search/frames.h"
#include "decode/transducer/classes.h"

namespace rnnt::decode::transducer {

// A second opinion needs a label whose probability is above this.
constexpr double kOpinionProbability = 0.05;

// How many frames an arc advances.
struct Move {
  int frames;
  double score;
  double deficit = 0;  // how far its duration scores below the best
};

// A label has an arc for each of `label_moves`, whose score is the label's plus the move's.
struct Cell {
  bool is_finite = true;
  bool prefers_blank = false;
  double best = 0;  // the highest score of any token
  double best_blank = 0;
  std::vector<Move> blank_moves;
  std::vector<Move> label_moves;
  std::vector<ScoredToken> labels;  // best first
};

// Which arcs are worth listing.
struct CellLimits {
  bool is_greedy;       // one move of each kind, and no label if a blank is best
  bool gives_opinions;  // but always the best label, if it is likely enough for a second opinion
  int most_labels;
  double margin;  // how far below the best token a label may score
};

class CellReader {
 public:
  CellReader(const Classes& classes, const CellLimits& limits, const cpu::KernelSet& kernels)
      : classes_(classes), limits_(limits), normalise_(kernels.row_log_probabilities) {}

  void read(const float* logits, Cell& cell);

 private:
  int best_blank() const;
  int best_label();
  void list_labels(Cell& cell, int best_token);
  void list_plain_moves(Cell& cell) const;
  bool list_timed_moves(const float* logits, Cell& cell) const;

  const Classes& classes_;
  CellLimits limits_;
  cpu::RowLogProbabilities* normalise_;
  std::vector<double> scores_;
};

}  // namespace rnnt::decode::transducer
