// The feature transforms, a warp to a frame.
#include <cstring>

#include "gpu/cuda_engine.cuh"
#include "gpu/launch.cuh"

namespace rnnt::gpu {
namespace {

struct WarpLanes {
  static constexpr int kCount = kWarp;
  int index;

  // The shared code is compiled for the host too, where this is never called.
  RNNT_INLINE static double sum(double value) {
#if defined(__CUDA_ARCH__) || !defined(__CUDACC__)
    value = sum_of_warp(value);
#endif
    return value;
  }
};

// Data passed as a kernel's argument. It is copied at launch, so unlike a memcpy it neither waits for the
// stream nor reads the host's memory later.
struct Payload {
  static constexpr int kWords = 960;
  uint32_t words[kWords];
};

RNNT_KERNEL(kBlock, 1) unpack(const __grid_constant__ Payload payload, uint32_t* to, int count) {
  for (int i = thread_index(); i < count; i += kBlock) to[i] = payload.words[i];
}

RNNT_KERNEL(kBlock, 2)
transform_frames(FeatureStep step, FeatureBatch batch, const float* input, float* output) {
  for_each_warp_row(batch.frames(), [&](int64_t frame, int lane) {
    float* out = output + frame * step.output_dim;
    if (batch.is_valid(frame)) {
      const int t = static_cast<int>(frame % batch.max_frames);
      return transform_frame(step, input + frame * step.input_dim, t, batch.length_at(frame), out,
                             WarpLanes{lane});
    }
    const float fill_value = batch.fill_value(frame);
    for (int d = lane; d < step.output_dim; d += kWarp) out[d] = fill_value;
  });
}

RNNT_KERNEL(kBlock, 2) differentiate_frames(StepBackward pass) {
  for_each_warp_row(pass.batch.frames(),
                    [&](int64_t frame, int lane) { pass.input_frame(frame, WarpLanes{lane}); });
}

// A thread to each value of each block.
RNNT_KERNEL(kBlock, 2) sum_blocks(StepBackward pass) {
  const int dim = pass.step.input_dim;
  for_each_job(ceil_div(pass.blocks() * dim, kBlock), [&](int64_t job) {
    const int64_t index = job * kBlock + thread_index();
    if (index >= pass.blocks() * dim) return;
    double sum = 0;
    pass.sum_block(index / dim, static_cast<int>(index % dim), 1, &sum);
    pass.block_sums[index] = sum;
  });
}

RNNT_KERNEL(kBlock, 2) sum_values(StepBackward pass) {
  for_each_job(ceil_div(pass.step.input_dim, kBlock), [&](int64_t job) {
    if (const int d = static_cast<int>(job) * kBlock + thread_index(); d < pass.step.input_dim)
      pass.sum_value(d);
  });
}

}  // namespace

int CudaEngine::fusing_threads(const Placement& /*placement*/) const { return 0; }

void CudaEngine::upload(void* to, const void* from, size_t bytes, const Placement& placement) const {
  for (size_t done = 0; done < bytes; done += sizeof(Payload)) {
    Payload payload{};
    const size_t size = min(sizeof payload, bytes - done);
    std::memcpy(&payload, static_cast<const char*>(from) + done, size);
    launch("copying a transform", unpack, {1, kBlock}, placement, payload,
           static_cast<uint32_t*>(to) + done / 4, static_cast<int>(size / 4));
  }
}

void CudaEngine::forward(const StepRun& run, const Placement& placement) const {
  launch("transforming features", transform_frames, warp_rows(run.batch.frames()), placement, run.steps[0],
         run.batch, run.input, run.output);
}

void CudaEngine::backward(const StepBackward& pass, const Placement& placement) const {
  if (pass.input_gradients != nullptr)
    launch("differentiating features", differentiate_frames, warp_rows(pass.batch.frames()), placement, pass);
  if (pass.value_gradients == nullptr) return;
  launch("summing frames", sum_blocks, {ceil_div(pass.blocks() * pass.step.input_dim, kBlock), kBlock},
         placement, pass);
  launch("summing blocks", sum_values, {ceil_div(pass.step.input_dim, kBlock), kBlock}, placement, pass);
}

}  // namespace rnnt::gpu
