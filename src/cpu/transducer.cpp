// Drives the three stages of the transducer loss.
#include <algorithm>

#include "cpu/dispatch.h"
#include "cpu/engine.h"
#include "cpu/kernels/cell_runs.h"
#include "cpu/stages.h"

namespace rnnt::cpu {
namespace {

Sweeps carve_sweeps(const Transducer& problem, Carver& scratch) {
  const int ring_rows =
      problem.longest_jump(problem.batch.max_frames) + (problem.kind.label_keeps_frame ? 0 : 1);
  // There is slack before, between and after the two sweeps' sums.
  const KeptSums kept{problem.wants_posteriors ? 1 : 0, int64_t{4} * kLaneSlack};
  return {problem.batch, kept, checked_product(ring_rows, transducer_ring_pitch(problem.batch.max_labels)),
          scratch};
}

threads::Team team_for(const Transducer& problem, const Placement& placement) {
  constexpr int kLatticeWorkPerCell = 16;
  return {placement.num_threads, problem.batch.cells * (problem.batch.classes + kLatticeWorkPerCell)};
}

}  // namespace

void measure_lattice(const Transducer& problem, Carver& scratch) { carve_sweeps(problem, scratch); }

void run_lattice(const Transducer& problem, Carver scratch, const threads::Team& team,
                 const KernelSet& kernels, Utterances utterances) {
  carve_sweeps(problem, scratch).run(team, problem, kernels.transducer_sweep, utterances);
}

void CpuEngine::measure(const Transducer& problem, Pass pass, Carver& scratch,
                        const Placement& /*placement*/) const {
  if (pass == Pass::kForward) measure_lattice(problem, scratch);
}

void CpuEngine::forward(const Transducer& problem, const Transcripts& given, Carver scratch,
                        const Placement& placement) const {
  const KernelSet& kernels = *choose_kernels(placement.max_kernels).kernels;
  record_batch(problem.batch, given);
  run_stages(team_for(problem, placement), problem, kernels.transducer_scores, carve_sweeps(problem, scratch),
             kernels.transducer_sweep, kernels.transducer_gradients);
}

void CpuEngine::backward(const Transducer& problem, Carver /*scratch*/, const Placement& placement) const {
  for_each_row(team_for(problem, placement), problem,
               choose_kernels(placement.max_kernels).kernels->transducer_gradients);
}

void CpuEngine::write_arcs(const Transducer& problem, const ArcOutput& output,
                           const Placement& placement) const {
  const Batch& batch = problem.batch;
  with_real(problem.dtype, [&](auto real) {
    using Real = decltype(real);
    if (batch.pruned && !(output.is_gradient && problem.accumulate))
      std::fill_n(static_cast<Real*>(output.pairs), 2 * arc_pairs(batch), 0);
    const auto write_run = [&](const Run& run) {
      const int outcome = batch.utterances[run.b].outcome;
      const Real fill = outcome == RNNT_OUTCOME_NO_PATH ? 0 : kNaN;
      const int64_t first = arc_pair_of(batch, {run.cell, run.b, run.t, run.u});
      for (int i = 0; i < run.count; ++i) {
        output.write(problem, first + i,
                     outcome == RNNT_OUTCOME_OK ? output.values<Real>(problem, run.cell + i, run.b)
                                                : Arcs<Real>{fill, fill});
      }
    };
    const auto write_padding = [&](const Run& run) {
      for (int i = 0; !batch.pruned && i < run.count; ++i) output.write(problem, run.cell + i, Arcs<Real>{});
    };
    threads::Team(placement.num_threads, 2 * batch.cells)
        .for_each_range(batch.cells, 2, [&](int64_t begin, int64_t end) {
          for_each_run(batch, begin, end, write_run, write_padding);
        });
  });
}

}  // namespace rnnt::cpu
