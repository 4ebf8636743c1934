// Drives the three stages of the transducer loss.
#include "core/lattice.h"
#include "cpu/dispatch.h"
#include "cpu/engine.h"
#include "cpu/sweeps.h"

namespace rnnt::cpu {
namespace {

Sweeps carve_sweeps(const Transducer& problem, Carver& scratch) {
  return {problem.batch, max_lanes(problem), 1, kTransducerBuffers, scratch};
}

Team team_for(const Transducer& problem, const Placement& placement) {
  constexpr int kLatticeWorkPerCell = 16;
  return {placement.num_threads, problem.batch.cells * (problem.batch.classes + kLatticeWorkPerCell)};
}

}  // namespace

void CpuEngine::measure(const Transducer& problem, Carver& scratch) const { carve_sweeps(problem, scratch); }

void CpuEngine::forward(const Transducer& problem, const Transcripts& given, Carver scratch,
                        const Placement& placement) const {
  const Batch& batch = problem.batch;
  const KernelSet& kernels = *choose_kernels(placement.max_kernels).kernels;
  const Team team = team_for(problem, placement);
  for (int b = 0; b < batch.size; ++b) record_utterance(batch, given, b, 0, 1);
  team.for_each_range(batch.cells, batch.classes,
                      [&](int64_t begin, int64_t end) { kernels.transducer_scores(problem, begin, end); });
  carve_sweeps(problem, scratch)
      .run(
          team, [&](const SweepTask& task) { kernels.transducer_approach(problem, task); },
          [&](const SweepTask& task) { kernels.transducer_depart(problem, task); });
}

void CpuEngine::backward(const Transducer& problem, const Placement& placement) const {
  const KernelSet& kernels = *choose_kernels(placement.max_kernels).kernels;
  team_for(problem, placement)
      .for_each_range(problem.batch.cells, problem.batch.classes,
                      [&](int64_t begin, int64_t end) { kernels.transducer_gradients(problem, begin, end); });
}

}  // namespace rnnt::cpu
