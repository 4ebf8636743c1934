// Drives the three stages of the CTC loss.
#include <cmath>

#include "core/failure.h"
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

// A row that fails the check has made its utterance's cost NaN, which is all that a GPU can say.
template <class Real>
void refuse_unnormalised_rows(const Ctc& problem) {
  for (int b = 0; b < problem.batch.size; ++b) {
    const Utterance& utterance = problem.batch.utterances[b];
    if (utterance.outcome != RNNT_OUTCOME_NOT_FINITE) continue;
    const auto* rows = static_cast<const Normaliser<Real>*>(problem.normalisers) + utterance.first_cell;
    for (int t = 0; t < utterance.frames; ++t) {
      const Real log_sum = std::log(rows[t].sum);
      if (!problem.is_unnormalised(rows[t].peak, log_sum)) continue;
      fail(RNNT_INVALID_ARGUMENT,
           "the scores are not normalised: their log-sum-exp at frame %d of utterance %d is %.3g, not 0", t,
           b, rows[t].peak + log_sum);
    }
  }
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
  if (!problem.checks_rows) return;
  if (problem.dtype == RNNT_FLOAT64) return refuse_unnormalised_rows<double>(problem);
  refuse_unnormalised_rows<float>(problem);
}

void CpuEngine::backward(const Ctc& problem, Carver /*scratch*/, const Placement& placement) const {
  for_each_row(team_for(problem, placement), problem,
               choose_kernels(placement.max_kernels).kernels->ctc_gradients);
}

}  // namespace rnnt::cpu
