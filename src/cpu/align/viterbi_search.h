// Viterbi through a CTC graph, in bounded memory.
//
// The forward pass keeps only a checkpoint every K frames. The traceback runs each block of frames again and
// records back-pointers ("choices"), but only in the cone: the K lanes from which the path can reach its
// known state at the block's end. K = cbrt(8 T U) balances the memory of checkpoints and back-pointers, and
// the second run costs next to nothing.
//
// A skip between fillers may enter the cone from far below. The second run then fails to reproduce the known
// score, so the block is halved, and each half has memory for twice the lanes.
#pragma once

#include "core/carver.h"
#include "cpu/kernels/kernel_set.h"
#include "threads/cancellation.h"

namespace rnnt::cpu {

// A filler takes the speech between two segments of text. It replaces the blank of a lane, and has its own
// score. A skip enters it from the filler before, within a frame, and leaves out the segment between them.
struct Filler {
  int lane;
  double skip_cost;
};

// Lane i holds label i and the blank before it. State 2i is that blank, and 2i + 1 that label.
struct StateGraph {
  const int32_t* labels;
  int label_count;
  int class_count;  // that labels can name
  int blank;
  const Filler* fillers = nullptr;  // sorted by lane; if any, the first and last lanes have one
  int filler_count = 0;
  int filler_class = 0;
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
  ViterbiScratch(int frames, int label_count, int class_count, int filler_count, Carver& memory);

  int lanes;
  int block;  // K
  int cone;   // lanes of a block's choices
  int64_t choice_count;
  double* blanks;
  double* labels;
  double* skip_bias;
  int32_t* classes;
  double* scores;
  double* checkpoints;
  uint8_t* choices;
  double* fillers;
  int32_t* states;  // of each frame
};

// Fills scratch.states, and returns the path's score: -inf without a path, and NaN for a score of NaN or
// +inf, or once cancelled. It allocates only for a graph with fillers.
double find_best_states(const StateGraph& graph, const FrameScores& scores, int frames,
                        const ViterbiScratch& scratch, const KernelSet& kernels,
                        threads::Cancellation& cancellation);

}  // namespace rnnt::cpu
