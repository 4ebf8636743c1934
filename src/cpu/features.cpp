// Drives the feature transforms. They are bound by memory, so the compiler's auto-vectorisation is enough.
#include <algorithm>

#include "cpu/engine.h"
#include "threads/team.h"

namespace rnnt::cpu {

int CpuEngine::fusing_threads(const Placement& placement) const {
  return threads::available_threads(placement.num_threads);
}

void CpuEngine::upload(void* to, const void* from, size_t bytes, const Placement& /*placement*/) const {
  std::copy_n(static_cast<const char*>(from), bytes, static_cast<char*>(to));
}

void CpuEngine::forward(const StepRun& run, const Placement& placement) const {
  const FeatureBatch& batch = run.batch;
  const int output_dim = run.steps[run.count - 1].output_dim;
  const int64_t span = ceil_div(1 << 17, output_dim);
  threads::Team(placement.num_threads, batch.frames() * output_dim)
      .for_each(ceil_div(batch.frames(), span), [&](int64_t task, int thread) {
        for (int64_t frame = task * span; frame < std::min(batch.frames(), (task + 1) * span); ++frame) {
          const int t = static_cast<int>(frame % batch.max_frames);
          const int length = batch.length_at(frame);
          float* const output = run.output + frame * output_dim;
          if (t >= length) std::fill_n(output, output_dim, 0);
          const float* in = run.input + frame * run.steps[0].input_dim;
          for (int i = 0; t < length && i < run.count; ++i) {
            float* out = i == run.count - 1 ? output : run.scratch + (2 * thread + i % 2) * run.scratch_dim;
            transform_frame(run.steps[i], in, t, length, out, OneLane{});
            in = out;
          }
        }
      });
}

void CpuEngine::backward(const StepBackward& pass, const Placement& placement) const {
  const threads::Team team(placement.num_threads, pass.batch.frames() * pass.step.output_dim);
  team.for_each_range(pass.input_gradients != nullptr ? pass.batch.frames() : 0, pass.step.output_dim,
                      [&](int64_t begin, int64_t end) {
                        for (int64_t frame = begin; frame < end; ++frame) pass.input_frame(frame, OneLane{});
                      });
  if (pass.value_gradients == nullptr) return;
  team.for_each(pass.blocks(), [&](int64_t block, int /*thread*/) {
    double* sums = pass.block_sums + block * pass.step.input_dim;
    std::fill_n(sums, pass.step.input_dim, 0);
    pass.sum_block(block, 0, pass.step.input_dim, sums);
  });
  team.for_each_range(pass.step.input_dim, pass.blocks() + 1, [&](int64_t begin, int64_t end) {
    for (int64_t d = begin; d < end; ++d) pass.sum_value(static_cast<int>(d));
  });
}

}  // namespace rnnt::cpu
