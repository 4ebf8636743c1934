// Viterbi through a CTC graph, in bounded memory.
//
// The forward pass keeps only a checkpoint every K frames. The traceback runs each block of frames again and
// records back-pointers ("choices"), but only in the cone: the K lanes from which the path can reach its
// known state at the block's end. K = cbrt(8 T U) balances the memory of checkpoints and back-pointers, and
// the second run costs next to nothing.
#pragma once

#include "core/carver.h"
#include "cpu/kernels/kernel_set.h"
#include "threads/cancellation.h"

namespace rnnt::cpu {

// Lane i holds label i and the blank before it. State 2i is that blank, and 2i + 1 that label.
struct StateGraph {
  const int32_t* labels;
  int label_count;
  int class_count;  // that labels can name
  int blank;
};

class FrameScores {
 public:
  // Writes a score for each class, with space for kLaneSlack more. False if the frame holds NaN or +inf.
  virtual bool read(int frame, double* scores) const = 0;

 protected:
  ~FrameScores() = default;
};

// The memory of one search, for graphs up to these sizes.
struct ViterbiScratch {
  ViterbiScratch(int frames, int label_count, int class_count, Carver& memory);

  int lanes;
  int block;  // K
  int cone;   // lanes of a block's choices
  double* blanks;
  double* labels;
  double* skip_bias;
  int32_t* classes;
  double* scores;
  double* checkpoints;
  uint8_t* choices;
  int32_t* states;  // of each frame
};

// Fills scratch.states, and returns the path's score: -inf without a path, and NaN for a score of NaN or
// +inf, or once cancelled.
double find_best_states(const StateGraph& graph, const FrameScores& scores, int frames,
                        const ViterbiScratch& scratch, const KernelSet& kernels,
                        threads::Cancellation& cancellation);

}  // namespace rnnt::cpu
