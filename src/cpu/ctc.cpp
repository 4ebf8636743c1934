// Drives the three stages of the CTC loss.
#include "cpu/dispatch.h"
#include "cpu/engine.h"
#include "cpu/stages.h"

namespace rnnt::cpu {
namespace {

// The most lanes that an utterance's sweeps visit, over all its frames. Each of U labels can be on only
// T - U + 1 frames, so no transcript takes more than one of T / 2 labels, however wide its padding.
int64_t most_visited_lanes(const Batch& batch, int64_t lanes) {
  const int64_t frames = batch.max_frames;
  const auto labels = min<int64_t>(batch.max_labels, (frames + 1) / 2);
  // A frame has the lanes of its whole block, rounded to whole vectors at both ends.
  return min(frames * lanes, labels * (frames - labels + 1) + frames * 3 * kLaneSlack);
}

Sweeps carve_sweeps(const Ctc& problem, Carver& scratch) {
  const int64_t lanes = whole_vectors(problem.batch.max_labels + 1);
  // A lane has a blank and a label.
  const KeptSums kept{0, problem.wants_posteriors ? 2 * most_visited_lanes(problem.batch, lanes) : 0};
  return {problem.batch, kept, kCtcLaneDoubles * lanes + kCtcSlotDoubles * (problem.slot_count() + 1),
          scratch};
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
             kernels.ctc_sweep, kernels.ctc_gradients);
}

void CpuEngine::backward(const Ctc& problem, Carver /*scratch*/, const Placement& placement) const {
  for_each_row(team_for(problem, placement), problem,
               choose_kernels(placement.max_kernels).kernels->ctc_gradients);
}

}  // namespace rnnt::cpu
