// Drives the three stages of the transducer loss.
#include "core/lattice.h"
#include "cpu/dispatch.h"
#include "cpu/engine.h"
#include "cpu/sweeps.h"

namespace rnnt::cpu {
namespace {

Sweeps carve_sweeps(const Transducer& problem, Carver& scratch) {
  if (problem.lattice >= RNNT_LATTICE_TDT)
    return {problem.batch, problem.batch.width, 2, duration_buffers(problem), scratch};
  return {problem.batch, max_lanes(problem), 1, kTransducerBuffers, scratch};
}

Team team_for(const Transducer& problem, const Placement& placement) {
  constexpr int kLatticeWorkPerCell = 16;
  return {placement.num_threads, problem.batch.cells * (problem.batch.classes + kLatticeWorkPerCell)};
}

}  // namespace

void run_lattice(const Transducer& problem, Carver scratch, const Team& team, const KernelSet& kernels) {
  const Sweeps sweeps = carve_sweeps(problem, scratch);
  if (problem.lattice >= RNNT_LATTICE_TDT)
    return sweeps.run(team, problem, kernels.duration_approach, kernels.duration_depart);
  sweeps.run(team, problem, kernels.transducer_approach, kernels.transducer_depart);
}

void CpuEngine::measure(const Transducer& problem, Carver& scratch) const { carve_sweeps(problem, scratch); }

void CpuEngine::forward(const Transducer& problem, const Transcripts& given, Carver scratch,
                        const Placement& placement) const {
  const KernelSet& kernels = *choose_kernels(placement.max_kernels).kernels;
  const Team team = team_for(problem, placement);
  record_batch(problem.batch, given);
  for_each_row(team, problem, kernels.transducer_scores);
  run_lattice(problem, scratch, team, kernels);
}

void CpuEngine::backward(const Transducer& problem, const Placement& placement) const {
  for_each_row(team_for(problem, placement), problem,
               choose_kernels(placement.max_kernels).kernels->transducer_gradients);
}

}  // namespace rnnt::cpu
