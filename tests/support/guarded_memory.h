// Arrays that touch an unmapped page, so that a stray access faults.
#pragma once

#include <cstddef>

namespace test {

// The page follows the end of the array, or precedes its start.
void* allocate_guarded(size_t bytes, bool guard_start);
void release_guarded(void* array, size_t bytes);

}  // namespace test
