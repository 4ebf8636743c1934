// Stands in for the CUDA engine in a build without it.
#include "gpu/engine.h"

namespace rnnt::gpu {

const Engine& engine() {
  fail(RNNT_GPU_UNAVAILABLE, "loc is RNNT_GPU, but this librnnt was built without CUDA");
}

int toolkit_version() { return 0; }

int device_count() { return 0; }

}  // namespace rnnt::gpu
