// The best path through the fused joiner's lattice.
//
// A bound-only cell's arcs are upper bounds (see core/joint_bound.h), so no path is better than it seems.
// Once the path that seems best has only cells with full rows, its score is true, and it is the best.
#include <cmath>

#include "cpu/align/align.h"
#include "cpu/align/best_path.h"
#include "cpu/dispatch.h"
#include "cpu/joint/scorer.h"
#include "cpu/stages.h"

namespace rnnt::cpu {
namespace {

class Aligner {
 public:
  // Only carves the scratch.
  Aligner(const JointAlignment& problem, const Placement& placement, Carver& scratch)
      : problem_(problem),
        team_(joint_team(problem, placement, &cancellation_)),
        scorer_(problem, team_, *choose_kernels(placement.max_kernels).kernels, scratch),
        best_(scratch.take<double>(problem.batch.size)),
        to_end_(scratch.take<double>(problem.batch.cells)),
        from_start_(scratch.take<double>(may_bound(problem) ? problem.batch.cells : 0)) {}

  void run() {
    scorer_.score_every_cell();
    if (may_bound(problem_)) {
      scorer_.refine_until_settled(
          [&](const int32_t* utterances, int count) { search(utterances, count); },
          [&](int b, int round, int64_t* wanted) { return choose_cells(b, round, wanted); });
    } else {
      search(nullptr, problem_.batch.size);
    }
    team_.for_each(problem_.batch.size, [&](int64_t index, int /*thread*/) {
      const int b = static_cast<int>(index);
      write_best_path(problem_, b, best_[b], to_end_, problem_.of_labels);
      conclude_alignment(problem_, b, best_[b]);
      if (problem_.full_rows != nullptr) problem_.report_counts(b, 0, scorer_.count_full_rows(b));
    });
  }

 private:
  // A null list stands for the whole batch.
  void search(const int32_t* utterances, int count) {
    team_.for_each(count, [&](int64_t i, int /*thread*/) {
      const int b = utterances != nullptr ? utterances[i] : static_cast<int>(i);
      best_[b] = viterbi_backward(problem_, b, to_end_, cancellation_);
    });
  }

  int64_t choose_cells(int b, int round, int64_t* wanted) const {
    const double best = best_[b];
    // If even the upper bounds leave no path, there is none.
    if (best == -kInfinity) return 0;
    const bool wants_all = std::isnan(best) || round == kMostRounds;
    if (!wants_all) viterbi_forward(problem_, b, from_start_);
    // The two halves of a path are summed in another order than the whole.
    const double rounding = 0x1p-30 * (1 + std::abs(best));
    // True scores are lower than bounds, so the runners-up may win the next round. Computing their rows now
    // saves rounds.
    const double margin = rounding + std::ldexp(1, round);
    bool is_best_bound_only = wants_all;
    int64_t count = 0;
    for_each_cell(problem_, b, [&](const CellAt& cell) {
      if (!scorer_.can_refine(cell)) return;
      const double behind = wants_all ? 0 : best - (from_start_[cell.cell] + to_end_[cell.cell]);
      is_best_bound_only |= behind <= rounding;
      if (wants_all || behind <= margin) wanted[count++] = cell.cell;
    });
    return is_best_bound_only ? count : 0;
  }

  const JointAlignment& problem_;
  threads::Cancellation cancellation_;
  const threads::Team team_;
  JointScorer scorer_;
  double* best_;  // of each utterance
  double* to_end_;
  double* from_start_;
};

}  // namespace

void measure_alignment(const JointAlignment& problem, Carver& scratch, const Placement& placement) {
  const Aligner measured(problem, placement, scratch);
}

void run_alignment(const JointAlignment& problem, const Transcripts& given, Carver scratch,
                   const Placement& placement) {
  record_batch(problem.batch, given);
  Aligner(problem, placement, scratch).run();
}

}  // namespace rnnt::cpu
