// Drives the three stages of the transducer loss.
#include "core/lattice.h"
#include "cpu/dispatch.h"
#include "cpu/engine.h"
#include "cpu/stages.h"

namespace rnnt::cpu {
namespace {

Sweeps carve_sweeps(const Transducer& problem, Carver& scratch) {
  if (problem.kind.has_durations())
    return {problem.batch, problem.batch.width, {2, 0}, duration_buffers(problem), scratch};
  return {
      problem.batch, max_lanes(problem), {problem.wants_posteriors ? 1 : 0, 0}, kTransducerBuffers, scratch};
}

SweepKernels<Transducer> lattice_kernels(const Transducer& problem, const KernelSet& kernels) {
  if (problem.kind.has_durations()) return {kernels.duration_first_half, kernels.duration_second_half};
  return {kernels.transducer_first_half, kernels.transducer_second_half};
}

threads::Team team_for(const Transducer& problem, const Placement& placement) {
  constexpr int kLatticeWorkPerCell = 16;
  return {placement.num_threads, problem.batch.cells * (problem.batch.classes + kLatticeWorkPerCell)};
}

}  // namespace

void measure_lattice(const Transducer& problem, Carver& scratch) { carve_sweeps(problem, scratch); }

void run_lattice(const Transducer& problem, Carver scratch, const threads::Team& team,
                 const KernelSet& kernels, Utterances utterances) {
  carve_sweeps(problem, scratch).run(team, problem, lattice_kernels(problem, kernels), utterances);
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
             lattice_kernels(problem, kernels), kernels.transducer_gradients);
}

void CpuEngine::backward(const Transducer& problem, Carver /*scratch*/, const Placement& placement) const {
  for_each_row(team_for(problem, placement), problem,
               choose_kernels(placement.max_kernels).kernels->transducer_gradients);
}

}  // namespace rnnt::cpu
