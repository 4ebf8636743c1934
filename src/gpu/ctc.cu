// Launches the three stages of the CTC loss.
#include "gpu/cuda_engine.cuh"
#include "gpu/kernels/ctc_posteriors.cuh"
#include "gpu/kernels/ctc_rows.cuh"
#include "gpu/launch.cuh"

namespace rnnt::gpu {
namespace {

int threads_for(const Ctc& problem) {
  return sweep_threads(CtcScratch::lanes(problem.batch), problem.dtype != RNNT_FLOAT64);
}
bool has_strips(const Ctc& problem) { return CtcScratch::lanes(problem.batch) > threads_for(problem); }

CtcScratch carve_scratch(const Ctc& problem, Carver& scratch) {
  const Batch& batch = problem.batch;
  const int64_t lanes = problem.wants_posteriors ? CtcScratch::lanes(batch) : 0;
  const int64_t states = checked_product(batch.cells, 2 * lanes);
  return {{scratch.take<StoredSum>(states), scratch.take<StoredSum>(states)},
          scratch.take<StoredSum>(has_strips(problem) ? 2 * batch.cells : 0),
          scratch.take<SweepResult>(int64_t{2} * batch.size),
          scratch.take<RankedLabel>(batch.size * lanes)};
}

template <class Real>
void run_lattice(const Ctc& problem, const CtcScratch& scratch, const Placement& placement) {
  const Batch& batch = problem.batch;
  const int jobs_each = problem.wants_posteriors ? 3 : 1;
  const int threads = threads_for(problem);
  // Only float32 is worth a kernel that is spared the strips' edges.
  launch("sweeping the lattice",
         has_strips(problem) ? sweep_ctc<Real, true> : sweep_ctc<Real, sizeof(Real) == 8>,
         {int64_t{batch.size} * jobs_each, threads, Neighbours<double>::bytes(threads)}, placement, problem,
         scratch, jobs_each);
  if (!problem.wants_posteriors) return;
  launch("finding posteriors", ctc_posteriors<Real>, warp_rows(batch.cells), placement, problem, scratch);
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
