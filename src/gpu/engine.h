// The CUDA engine as the entry points see it, free of CUDA's headers.
#pragma once

#include "core/engine.h"

namespace rnnt::gpu {

// Fails in a build without CUDA.
const Engine& engine();

int toolkit_version();
int device_count();

}  // namespace rnnt::gpu
