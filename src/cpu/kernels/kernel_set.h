// What drivers call. A kernel does one task on one thread, and neither allocates nor fails.
#pragma once

#include "core/ctc.h"
#include "core/transducer.h"
#include "cpu/kernels/dense.h"
#include "cpu/kernels/joint_task.h"
#include "cpu/kernels/sweep_task.h"
#include "cpu/kernels/viterbi.h"

namespace rnnt::cpu {

template <class Problem>
using RowKernel = void(const Problem& problem, int64_t begin_cell, int64_t end_cell);

template <class Problem>
using SweepKernel = void(const Problem& problem, const SweepTask& task);

// Packs kJointColumns classes of a slab, counted from its first.
using JointPack = void(const Joint& problem, const JointSlab& slab, int first_column);
// Gathers the statistics of kJointColumns classes.
using JointStatisticsKernel = void(const Joint& problem, int first_class, JointStatistics& statistics);
// No hidden unit of utterance b is larger than this. NaN unless its inputs are finite.
using JointLargestHidden = double(const Joint& problem, int b);
// Fills the panels of a bound.
using JointPackBound = void(const Joint& problem, double largest_hidden, const JointStatistics& statistics,
                            const int32_t* classes, const JointLayer& bound, const JointScratch& scratch);
// Scores at most a tile of cells.
using JointScores = void(const Joint& problem, const JointLayer& layer, const JointScratch& scratch,
                         const CellAt* cells, int count);
using JointDifferentiate = void(const Joint& problem, const JointSlab& slab, const JointScratch& scratch,
                                JointTile& tile);
using JointSumWeights = void(const Joint& problem, const JointSlab& slab, const JointChunk& chunk,
                             const JointBlock& block);
// Sums the gradients of kJointColumns hidden units.
using JointSumInputs = void(const Joint& problem, const JointChunk& chunk, int first_unit);

// Advances the lanes [begin, end) by a frame; `choices`, if not null, gets a ViterbiChoice for each.
using ViterbiKernel = void(const ViterbiFrame& frame, int begin, int end, uint8_t* choices);

// `to` has space for classes + kLaneSlack. False if the row holds NaN or +inf.
using RowLogProbabilities = bool(const void* row, int dtype, int classes, bool from_logits, double* to);

// The doubles of a row in a transducer sweep's ring. Vectors start at any of its lanes, or one past them.
RNNT_INLINE int64_t transducer_ring_pitch(int labels) { return whole_vectors(labels + 1) + 2 * kLaneSlack; }

// The doubles in a CTC sweep's buffer for each lane, and for each slot.
constexpr int kCtcLaneDoubles = 4;
constexpr int kCtcSlotDoubles = 24;

// The kernels of joint_*.cpp, which alone gain from bfloat16 instructions.
#define RNNT_FOR_EACH_JOINT_KERNEL(KERNEL)         \
  KERNEL(JointPack, joint_pack)                    \
  KERNEL(JointStatisticsKernel, joint_statistics)  \
  KERNEL(JointLargestHidden, joint_largest_hidden) \
  KERNEL(JointPackBound, joint_pack_bound)         \
  KERNEL(JointScores, joint_scores)                \
  KERNEL(JointDifferentiate, joint_differentiate)  \
  KERNEL(JointSumWeights, joint_sum_weights)       \
  KERNEL(JointSumInputs, joint_sum_inputs)

#define RNNT_FOR_EACH_OTHER_KERNEL(KERNEL)            \
  KERNEL(RowKernel<Transducer>, transducer_scores)    \
  KERNEL(SweepKernel<Transducer>, transducer_sweep)   \
  KERNEL(RowKernel<Transducer>, transducer_gradients) \
  KERNEL(RowKernel<Ctc>, ctc_scores)                  \
  KERNEL(SweepKernel<Ctc>, ctc_sweep)                 \
  KERNEL(RowKernel<Ctc>, ctc_gradients)               \
  KERNEL(RowLogProbabilities, row_log_probabilities)  \
  KERNEL(ViterbiKernel, viterbi_advance)              \
  KERNEL(DenseProduct, dense_product)                 \
  KERNEL(LstmUnits, lstm_units)                       \
  KERNEL(JoinRows, join_rows)                         \
  KERNEL(RowAsFloats, row_as_floats)

#define RNNT_FOR_EACH_KERNEL(KERNEL) RNNT_FOR_EACH_JOINT_KERNEL(KERNEL) RNNT_FOR_EACH_OTHER_KERNEL(KERNEL)

struct KernelSet {
#define RNNT_KERNEL_FIELD(Type, name) Type* name;
  RNNT_FOR_EACH_KERNEL(RNNT_KERNEL_FIELD)
#undef RNNT_KERNEL_FIELD
};

}  // namespace rnnt::cpu
