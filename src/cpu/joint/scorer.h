// The fused joiner's first stage: arc scores for every cell, from its utterance's bound if that has one, and
// then full rows for the cells that the loss or the aligner asks for (see core/joint_bound.h).
#pragma once

#include "core/joint_bound.h"
#include "cpu/joint/bounds.h"
#include "cpu/joint/open_cells.h"

namespace rnnt::cpu {

// The last round of refinement takes every row that is left.
constexpr int kMostRounds = 12;

class JointScorer {
 public:
  // Only carves the scratch. The scores go to the arc and duration scores of `problem`.
  JointScorer(const Joint& problem, const threads::Team& team, const KernelSet& kernels, Carver& scratch);

  void score_every_cell();

  // Only if may_bound(problem). Each round calls prepare(utterances, count) and then, for each of those,
  // choose(b, round, cells), which lists the cells that get their full rows next and returns how many. An
  // utterance that wants none is settled.
  template <class Prepare, class Choose>
  void refine_until_settled(const Prepare& prepare, const Choose& choose) const {
    int count = batch_.size;
    for (int b = 0; b < count; ++b) unsettled_[b] = b;
    for (int round = 1; count > 0; ++round) {
      prepare(unsettled_, count);
      team_.for_each(count, [&](int64_t i, int /*thread*/) {
        const int b = unsettled_[i];
        wanted_ends_[i] =
            bounds_.is_bounded(b) ? choose(b, round, wanted_ + batch_.utterances[b].first_cell) : 0;
      });
      count = drop_settled(count);
      score_wanted_cells(count);
    }
  }

  bool can_refine(const CellAt& cell) const {
    return is_bound_only(problem_, cell.cell) && open_cells_.is_open(cell);
  }

  int64_t count_full_rows(int b) const;

 private:
  JointStatistics pack_weights() const;
  void prepare_utterances(const JointStatistics& statistics) const;
  void score_cells(int64_t begin, int64_t end, int thread) const;
  int drop_settled(int count) const;
  void score_wanted_cells(int utterances) const;

  const Joint& problem_;
  const Batch& batch_;
  const KernelSet& kernels_;
  const threads::Team& team_;
  JointLayer full_;
  const PerThreadScratch thread_scratch_;
  const JointBounds bounds_;
  const OpenCells open_cells_;
  const int blocks_;  // of kJointColumns classes
  JointStatistics* const statistics_;
  double* const weight_sums_;

  int32_t* unsettled_ = nullptr;    // the utterances that are still being refined
  int64_t* wanted_ = nullptr;       // the cells that each wants, from its own first cell on
  int64_t* wanted_ends_ = nullptr;  // how many the unsettled ones want, up to and including each
};

}  // namespace rnnt::cpu
