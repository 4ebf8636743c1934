// Launches the three stages of the transducer loss.
#include "gpu/cuda_engine.cuh"
#include "gpu/kernels/duration_lattice.cuh"
#include "gpu/kernels/transducer_lattice.cuh"
#include "gpu/kernels/transducer_rows.cuh"
#include "gpu/launch.cuh"

namespace rnnt::gpu {
namespace {

PathSums carve_sums(const Transducer& problem, Carver& scratch) {
  return {scratch.take<double>(problem.batch.cells), scratch.take<double>(problem.batch.cells)};
}

template <class Real>
void launch_lattice(const Transducer& problem, const PathSums& sums, const Placement& placement) {
  const Batch& batch = problem.batch;

  const int directions = problem.wants_posteriors ? 2 : 1;
  if (problem.kind.has_durations()) {
    launch("sweeping the lattice", sweep_durations<Real>, sweep_grid(batch, directions), placement, problem,
           sums, directions);
    if (!problem.wants_posteriors) return;
    return launch("finding posteriors", duration_posteriors<Real>, {ceil_div(batch.cells, kBlock), kBlock},
                  placement, problem, sums);
  }
  launch("sweeping the lattice", sweep_transducer<Real>, sweep_grid(batch, directions), placement, problem,
         sums, directions);
  if (!problem.wants_posteriors) return;
  const int steps = batch.max_frames + (problem.kind.label_keeps_frame ? batch.max_labels : 0);
  // For packed rows max_frames may be a loose bound, so no more warps start than can fill a card.
  constexpr int kMostWarps = 1 << 16;
  const int warps_each = clamped(kMostWarps / batch.size, 1, max(steps, 1));
  launch("finding posteriors", transducer_posteriors<Real>, warp_rows(int64_t{batch.size} * warps_each),
         placement, problem, sums, warps_each);
}

}  // namespace

void measure_lattice(const Transducer& problem, Carver& scratch) { carve_sums(problem, scratch); }

void run_lattice(const Transducer& problem, Carver scratch, const Placement& placement) {
  with_real(problem.dtype, [&](auto real) {
    launch_lattice<decltype(real)>(problem, carve_sums(problem, scratch), placement);
  });
}

void CudaEngine::measure(const Transducer& problem, Pass pass, Carver& scratch,
                         const Placement& /*placement*/) const {
  if (pass == Pass::kForward) measure_lattice(problem, scratch);
}

void CudaEngine::forward(const Transducer& problem, const Transcripts& given, Carver scratch,
                         const Placement& placement) const {
  record_batch(problem.batch, given, placement);
  with_storage(problem.dtype, [&](auto storage) {
    using Storage = decltype(storage);
    const RowTeams teams = RowTeams::for_rows<Storage>(problem.from_logits ? problem.batch.classes : 0);
    launch("scoring arcs", transducer_scores<Storage>, teams.grid(problem.batch.cells), placement, problem,
           teams);
    if (problem.duration_count == 0) return;
    launch("scoring durations", transducer_duration_scores<Storage>,
           {ceil_div(problem.batch.cells, kBlock), kBlock}, placement, problem);
  });
  run_lattice(problem, scratch, placement);
  if (problem.gradients != nullptr) backward(problem, scratch, placement);
}

void CudaEngine::backward(const Transducer& problem, Carver /*scratch*/, const Placement& placement) const {
  with_storage(problem.dtype, [&](auto storage) {
    using Storage = decltype(storage);
    const RowTeams teams = RowTeams::for_rows<Storage>(problem.batch.classes);
    launch("writing gradients",
           problem.duration_count > 0 ? transducer_gradients<Storage, true>
                                      : transducer_gradients<Storage, false>,
           teams.grid(problem.batch.cells), placement, problem, teams);
  });
}

}  // namespace rnnt::gpu
