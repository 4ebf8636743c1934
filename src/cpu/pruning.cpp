#include "cpu/engine.h"
#include "threads/team.h"

namespace rnnt::cpu {

void CpuEngine::forward(const Pruning& problem, const Transcripts& /*given*/, Carver /*scratch*/,
                        const Placement& placement) const {
  const Batch& batch = problem.batch;
  const threads::Team team(placement.num_threads, batch.cells);
  with_real(problem.dtype, [&](auto real) {
    team.for_each_range(int64_t{batch.size} * batch.max_frames, batch.width, [&](int64_t begin, int64_t end) {
      for (int64_t frame = begin; frame < end; ++frame) problem.choose_start<decltype(real)>(frame);
    });
  });
  for (int b = 0; b < batch.size; ++b) problem.connect_starts(b);
}

}  // namespace rnnt::cpu
