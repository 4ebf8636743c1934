// The memory and the tasks of the fused joiner's kernels.
#pragma once

#include "core/joint.h"

namespace rnnt::cpu {

constexpr int kJointMicroRows = 6;
// The cells that pass over the weights together. Sums over cells go tile by tile, in order, so they
// do not depend on how many tiles a chunk has.
constexpr int kJointTile = 96;
// D and V are padded to a multiple of this, which every kernel set's panel divides.
constexpr int kJointColumns = 64;

struct JointCell {
  int64_t cell;
  int b;
  int t;
  int u;
};

// Arrays hold the arithmetic type, or units (see matrix.h) of the same size.
struct JointMemory {
  int padded_width;
  int padded_classes;
  // Of rows of that many numbers; the extra line keeps a column out of a single cache set.
  int64_t width_pitch;
  int64_t class_pitch;

  void* class_panels;  // the weights, for logits = hidden * weight^T
  void* width_panels;  // the weights, for d hidden = d logits * weight
  void* bias;          // -inf past V

  void* weight_sums;  // (V, D), padded
  void* bias_sums;
  void* encoder_sums;    // one row: the current frame's
  void* predictor_sums;  // U + 1 rows: the current utterance's
};

// One thread's.
struct JointRoom {
  void* hidden;        // a tile of rows, in units along D
  void* two_rows;      // of D numbers, on their way into units
  void* logit_slopes;  // a tile of rows of V numbers
};

// What backward keeps of one tile for the sums over cells.
struct JointTile {
  const JointCell* cells;
  int count;
  void* hidden;        // in units across cells
  void* logit_slopes;  // likewise
  void* input_slopes;  // of encoder + predictor: a row of D numbers for each cell
  void* bias_slopes;   // the tile's sum
};

struct JointChunk {
  const JointTile* tiles;
  int count;
  JointCell previous;  // the last cell of the chunk before; b is -1 if there was none
  bool is_last;
};

}  // namespace rnnt::cpu
