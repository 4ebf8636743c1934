// Launches the three stages of the CTC loss.
#include "gpu/cuda_engine.cuh"
#include "gpu/kernels/ctc_lattice.cuh"
#include "gpu/kernels/ctc_rows.cuh"
#include "gpu/launch.cuh"

namespace rnnt::gpu {
namespace {

CtcScratch carve_scratch(const Ctc& problem, Carver& scratch) {
  const Batch& batch = problem.batch;
  const int64_t states = checked_product(batch.cells, CtcScratch::sums_per_frame(problem));
  return {{scratch.take<double>(states), scratch.take<double>(problem.wants_posteriors ? states : 0)},
          scratch.take<double>(batch.size),
          scratch.take<Link>(int64_t{batch.size} * batch.max_labels)};
}

template <class Real>
void run_lattice(const Ctc& problem, const CtcScratch& scratch, const Placement& placement) {
  const Batch& batch = problem.batch;
  const int directions = problem.wants_posteriors ? 2 : 1;
  launch("sweeping the lattice", sweep_ctc<Real>, sweep_grid(batch, directions), placement, problem, scratch,
         directions);
  if (!problem.wants_posteriors) return;
  launch("linking labels", link_labels, {batch.size, kBlock}, placement, problem, scratch);
  launch("finding posteriors", ctc_posteriors<Real>, {ceil_div(batch.cells, kWarps), kBlock}, placement,
         problem, scratch);
}

}  // namespace

void CudaEngine::measure(const Ctc& problem, Pass pass, Carver& scratch,
                         const Placement& /*placement*/) const {
  if (pass == Pass::kForward) carve_scratch(problem, scratch);
}

void CudaEngine::forward(const Ctc& problem, const Transcripts& given, Carver scratch,
                         const Placement& placement) const {
  record_batch(problem.batch, given, placement);
  with_storage(problem.dtype, [&](auto storage) {
    using Storage = decltype(storage);
    const RowTeams teams = RowTeams::for_rows<Storage>(problem.batch.classes);
    launch("scoring frames", ctc_scores<Storage>, teams.grid(problem.batch.cells), placement, problem, teams);
    run_lattice<RealOf<Storage>>(problem, carve_scratch(problem, scratch), placement);
  });
  if (problem.gradients != nullptr) backward(problem, scratch, placement);
}

void CudaEngine::backward(const Ctc& problem, Carver /*scratch*/, const Placement& placement) const {
  with_storage(problem.dtype, [&](auto storage) {
    using Storage = decltype(storage);
    const RowTeams teams = RowTeams::for_rows<Storage>(problem.batch.classes);
    launch("writing gradients", ctc_gradients<Storage>, teams.grid(problem.batch.cells), placement, problem,
           teams);
  });
}

}  // namespace rnnt::gpu
