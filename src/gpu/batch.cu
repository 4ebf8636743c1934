#include "gpu/cuda_engine.cuh"
#include "gpu/kernels/batch.cuh"
#include "gpu/launch.cuh"

namespace rnnt::gpu {

void narrow(const Narrowings& narrowings, const Placement& placement) {
  int64_t longest = 0;
  for (const Narrowing& array : narrowings.arrays) longest = max(longest, array.count);
  launch("narrowing integers", narrow_integers, {ceil_div(longest, kBlock), kBlock}, placement, narrowings,
         longest);
}

void record_batch(const Batch& batch, const Transcripts& given, const Placement& placement) {
  if (batch.packed) {
    launch("ordering row offsets", find_free_rows, {1, kBlock, kBlock * sizeof(int64_t)}, placement, batch,
           given);
  }
  launch("checking labels", record_utterances, {batch.size, kBlock}, placement, batch, given);
}

}  // namespace rnnt::gpu
