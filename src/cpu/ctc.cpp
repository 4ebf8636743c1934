// Drives the three stages of the CTC loss.
#include "cpu/dispatch.h"
#include "cpu/engine.h"
#include "cpu/stages.h"

namespace rnnt::cpu {
namespace {

Sweeps carve_sweeps(const Ctc& problem, Carver& scratch) {
  const int64_t lanes = ceil_div(problem.batch.max_labels + 1, kLaneSlack) * kLaneSlack;
  return {problem.batch, lanes, 2 * lanes, kCtcBuffers, scratch};
}

threads::Team team_for(const Ctc& problem, const Placement& placement) {
  constexpr int64_t kWorkPerLabel = 8;
  const Batch& batch = problem.batch;
  return {placement.num_threads, batch.cells * (batch.classes + kWorkPerLabel * batch.max_labels)};
}

}  // namespace

void CpuEngine::measure(const Ctc& problem, Pass pass, Carver& scratch,
                        const Placement& /*placement*/) const {
  if (pass == Pass::kForward) carve_sweeps(problem, scratch);
}

void CpuEngine::forward(const Ctc& problem, const Transcripts& given, Carver scratch,
                        const Placement& placement) const {
  const KernelSet& kernels = *choose_kernels(placement.max_kernels).kernels;
  record_batch(problem.batch, given);
  run_stages(team_for(problem, placement), problem, kernels.ctc_scores, carve_sweeps(problem, scratch),
             {kernels.ctc_first_half, kernels.ctc_second_half}, kernels.ctc_gradients);
}

void CpuEngine::backward(const Ctc& problem, Carver /*scratch*/, const Placement& placement) const {
  for_each_row(team_for(problem, placement), problem,
               choose_kernels(placement.max_kernels).kernels->ctc_gradients);
}

}  // namespace rnnt::cpu
