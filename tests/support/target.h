// The engine under test. The suite is compiled once and linked with one definition of these.
#pragma once

#include <cstddef>
#include <cstdint>

namespace test::target {

int32_t loc();
void* stream();

// The folder of the drop-ins that hold this engine.
const char* drop_ins();

// The engine's memory. Where the target has guard pages, one touches the end of the array, or else its
// start.
void* allocate(size_t bytes, bool guard_start);
void release(void* array, size_t bytes);

// Either side may be the engine's memory. These wait for enqueued work, and are done when they return.
void copy(void* to, const void* from, size_t bytes);
void fill(void* array, int byte, size_t bytes);

// Waits for enqueued work.
void finish();

}  // namespace test::target
