// The memory and the tasks of the fused joiner's kernels.
//
// A tile is kJointTile cells, a panel a few vectors of classes, a slab kJointSlab classes, and a chunk
// several tiles. Arrays hold the arithmetic type, or packed units (see matrix.h) of the same size.
#pragma once

#include "core/arc_offsets.h"
#include "core/joint_bound.h"
#include "cpu/kernels/sweep_task.h"

namespace rnnt::cpu {

// Backward sees a row a slab at a time, so it cannot sum the other gradients for the peak of a confident row
// (see kConfidentSum). Forward therefore saves such a row's `rest`, the sum without the peak's 1, in place of
// the sum. No true sum lies between 0 and 1.
template <class Real>
struct JointSum {
  Real saved;

  RNNT_INLINE static JointSum of(Real sum, Real rest) {
    return {sum >= 1 && sum < static_cast<Real>(kConfidentSum) && rest > 0 ? rest : sum};
  }

  RNNT_INLINE bool is_confident() const { return saved > 0 && saved <= 1; }
  RNNT_INLINE Real rest() const { return saved < 1 ? saved : 0; }
  RNNT_INLINE Real sum() const { return is_confident() ? 1 + rest() : saved; }
};

constexpr int kJointMicroRows = 6;
// The cells that pass over the weights together. Sums over cells go tile by tile, in order, so they
// do not depend on how many tiles a chunk has.
constexpr int kJointTile = 96;
// D and V are padded to a multiple of this, which every kernel set's panel divides.
constexpr int kJointColumns = 64;

RNNT_INLINE int whole_panels(int count) {
  return static_cast<int>(ceil_div(count, kJointColumns)) * kJointColumns;
}

// The stride between rows of `count` numbers. The extra cache line keeps a column out of a single cache set.
RNNT_INLINE int64_t joint_pitch(int count) { return whole_panels(count) + kLaneSlack; }

// A bit for each of so many units of a row: see masked_matrix.h.
using JointMask = uint64_t;
constexpr int kMaskBits = 64;
static_assert(kMaskBits == kJointColumns);

RNNT_INLINE constexpr int mask_words(int units) { return (units + kMaskBits - 1) / kMaskBits; }

// Some classes of the output layer, laid out for the products. Both arrays have whole panels of classes.
struct JointPanels {
  void* weights;  // for logits = hidden * weight^T
  void* bias;     // -inf past the last class
};

// ---- Forward ----------------------------------------------------------------------------------------

// The columns that a cell's row is computed in: all V classes, or one utterance's bound.
struct JointLayer {
  JointPanels panels;
  int columns;
  int blank;
  const int32_t* label_columns;  // of a bound: where each label of its utterance is
  bool is_finite;                // every weight, so that hidden units of 0 can be left out

  RNNT_INLINE bool is_bound() const { return label_columns != nullptr; }
};

struct JointStatistics : WeightStatistics {
  double* weight_sums;  // D of them, for the mean
};

// One thread's scratch.
struct JointScratch {
  void* two_rows;    // of D numbers, on their way into units
  void* tile;        // of rows: forward's hidden units, or backward's logits
  JointMask* masks;  // of forward's hidden units
};

// ---- Backward ---------------------------------------------------------------------------------------

// Backward takes the classes in slabs of this many, so that no buffer of a tile grows with V.
constexpr int kJointSlab = 576;
// The classes whose weights one task sums.
constexpr int kJointBlock = 192;
static_assert(kJointSlab % kJointBlock == 0 && kJointBlock % kJointColumns == 0 &&
              kJointBlock % kJointMicroRows == 0);

struct JointSlab {
  int first;  // class
  int count;
  int64_t pitch;  // of the rows of a tile's logits
  JointPanels panels;
  void* width_panels;  // the weights again, for d hidden = d logits * weight
};

// The rows that a product over so many classes may touch.
RNNT_INLINE int padded_classes(int count) {
  return max(whole_panels(count), static_cast<int>(ceil_div(count, kJointMicroRows)) * kJointMicroRows);
}

// The factor of d weight = d logits^T * hidden whose zeros are left out.
enum class SparseFactor { kNeither, kGradients, kHidden };

// What backward keeps of one tile, from slab to slab and for the sums over cells.
struct JointTile {
  const CellAt* cells;
  const float* droppable;  // from each cell's gradient: see cpu/joint/entry_floor.h
  int count;
  void* hidden;             // in units along D
  void* hidden_panels;      // the same in units across cells, a panel of D at a time
  JointMask* hidden_masks;  // this and the next two only after ReLU
  void* hidden_by_unit;     // a row for each of D, across cells
  JointMask* unit_masks;
  void* input_gradients;   // the activation's derivative; after the last slab, that of encoder + predictor
  void* hidden_gradients;  // summed over the slabs so far

  // Of this slab.
  SparseFactor sparse_factor;
  void* logit_gradients;   // in units across cells: a row for each class, or with kHidden, panels of classes
  JointMask* class_masks;  // of those rows, with kGradients
  void* bias_gradients;    // their sum over the tile
};

struct JointSums {
  void* weight;  // (V, D), padded
  void* bias;
  void* encoder;    // one row: the current frame's
  void* predictor;  // U + 1 rows: the current utterance's
};

// The tiles that are in flight together.
struct JointChunk {
  const JointTile* tiles;
  int count;
  CellAt previous;  // the last cell of the chunk before; b is -1 if there was none
  bool is_last;
  JointSums sums;

  RNNT_INLINE bool is_first() const { return previous.b < 0; }
};

// A part of a slab's weights: kJointBlock classes from `first_class`, and some of their units.
struct JointBlock {
  int first_class;
  int first_unit;
  int end_unit;
};

}  // namespace rnnt::cpu
