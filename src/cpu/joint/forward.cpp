// Drives the fused joiner's forward pass: scores for every cell, then rounds of forward-backward, each
// followed by full rows for the likely cells (see core/joint_bound.h).
#include "cpu/dispatch.h"
#include "cpu/engine.h"
#include "cpu/joint/scorer.h"
#include "cpu/stages.h"

namespace rnnt::cpu {
namespace {

// A copy of the problem whose arc and duration scores lie in scratch, where sweeps do not overwrite them.
Joint with_own_scores(Joint problem, Carver& scratch) {
  if (!may_bound(problem)) return problem;
  problem.arcs = scratch.take<Arcs<float>>(problem.batch.cells);
  problem.duration_scores =
      scratch.take(problem.batch.cells, Batch::even(problem.duration_count) * int64_t{sizeof(float)});
  return problem;
}

class Forward {
 public:
  // Only carves the scratch.
  Forward(const Joint& problem, const Placement& placement, Carver& scratch)
      : problem_(problem),
        kernels_(*choose_kernels(placement.max_kernels).kernels),
        team_(joint_team(problem, placement)),
        scores_(with_own_scores(problem, scratch)),
        scorer_(scores_, team_, kernels_, scratch),
        lattice_scratch_(scratch) {
    measure_lattice(problem, scratch);
  }

  void run() {
    scorer_.score_every_cell();
    if (may_bound(problem_)) {
      scorer_.refine_until_settled(
          [&](const int32_t* utterances, int count) { sweep(utterances, count); },
          [&](int b, int round, int64_t* wanted) { return choose_cells(b, round, wanted); });
    } else {
      run_lattice(problem_, lattice_scratch_, team_, kernels_, {nullptr, problem_.batch.size});
    }
    if (problem_.kept_cells != nullptr || problem_.full_rows != nullptr)
      team_.for_each(problem_.batch.size,
                     [&](int64_t b, int /*thread*/) { report_counts(static_cast<int>(b)); });
  }

 private:
  // Forward-backward replaces scores by posteriors, so it is given a copy. Padding stays as the caller had
  // it.
  void sweep(const int32_t* utterances, int count) const {
    team_.for_each(count, [&](int64_t i, int /*thread*/) {
      for_each_cell(problem_, utterances[i],
                    [&](const CellAt& cell) { copy_arc_scores(scores_, problem_, cell.cell); });
    });
    run_lattice(problem_, lattice_scratch_, team_, kernels_, {utterances, count});
  }

  int64_t choose_cells(int b, int round, int64_t* wanted) const {
    BoundOnlyMass mass;
    for_each_cell(problem_, b, [&](const CellAt& cell) {
      if (is_bound_only(problem_, cell.cell)) mass.add(problem_.occupancy<float>(cell.cell));
    });
    const double threshold =
        mass.threshold(problem_, problem_.batch.utterances[b].outcome, round == kMostRounds);
    if (threshold == BoundOnlyMass::kNoCell) {
      for_each_cell(problem_, b, [&](const CellAt& cell) { drop_if_bound_only(problem_, cell.cell); });
      return 0;
    }
    int64_t count = 0;
    for_each_cell(problem_, b, [&](const CellAt& cell) {
      if (scorer_.can_refine(cell) && is_wanted(problem_.occupancy<float>(cell.cell), threshold))
        wanted[count++] = cell.cell;
    });
    return count;
  }

  void report_counts(int b) const {
    int64_t kept = 0;
    for_each_kept_cell(problem_, b, [&](const CellAt& /*cell*/) { ++kept; });
    problem_.report_counts(b, kept, scorer_.count_full_rows(b));
  }

  const Joint& problem_;
  const KernelSet& kernels_;
  const threads::Team team_;
  const Joint scores_;
  JointScorer scorer_;
  const Carver lattice_scratch_;
};

}  // namespace

void CpuEngine::measure(const Joint& problem, Pass pass, Carver& scratch, const Placement& placement) const {
  if (pass == Pass::kBackward)
    return measure_joint_backward(problem, joint_team(problem, placement), scratch);
  const Forward measured(problem, placement, scratch);
}

void CpuEngine::forward(const Joint& problem, const Transcripts& given, Carver scratch,
                        const Placement& placement) const {
  record_batch(problem.batch, given);
  Forward(problem, placement, scratch).run();
}

}  // namespace rnnt::cpu
