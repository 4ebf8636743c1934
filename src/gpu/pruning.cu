#include "gpu/cuda_engine.cuh"
#include "gpu/launch.cuh"

namespace rnnt::gpu {
namespace {

template <class Real>
RNNT_KERNEL(kBlock, 3)
choose_starts(Pruning problem, int64_t frames) {
  for_each_job(ceil_div(frames, kBlock), [&](int64_t job) {
    if (const int64_t frame = job * kBlock + thread_index(); frame < frames)
      problem.choose_start<Real>(frame);
  });
}

RNNT_KERNEL(kWarp, 1) connect_starts(Pruning problem) {
  for_each_job(ceil_div(problem.batch.size, kWarp), [&](int64_t job) {
    if (const int64_t b = job * kWarp + thread_index(); b < problem.batch.size)
      problem.connect_starts(static_cast<int>(b));
  });
}

}  // namespace

void CudaEngine::forward(const Pruning& problem, const Transcripts& /*given*/, Carver /*scratch*/,
                         const Placement& placement) const {
  const int64_t frames = int64_t{problem.batch.size} * problem.batch.max_frames;
  with_real(problem.dtype, [&](auto real) {
    launch("choosing bands", choose_starts<decltype(real)>, {ceil_div(frames, kBlock), kBlock}, placement,
           problem, frames);
  });
  launch("connecting bands", connect_starts, {ceil_div(problem.batch.size, kWarp), kWarp}, placement,
         problem);
}

}  // namespace rnnt::gpu
