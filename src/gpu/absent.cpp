// Stands in for the CUDA engine in a build without it.
#include "gpu/engine.h"
#include "gpu/narrowing.h"

namespace rnnt::gpu {

const Engine& engine() {
  fail(RNNT_GPU_UNAVAILABLE,
       "the arrays are on a GPU, but this librnnt was built without CUDA. Move them to the CPU, or build it "
       "again on Linux with CUDA Toolkit 12 or 13: give CMake -DRNNT_CUDA=ON, or give pip --force-reinstall "
       "--no-deps --no-cache-dir --config-settings=cmake.define.RNNT_CUDA=ON");
}

void narrow(const Narrowings& /*narrowings*/, const Placement& /*placement*/) { engine(); }

int toolkit_version() { return 0; }

int device_count() { return 0; }

}  // namespace rnnt::gpu
