// The cards' memory, and what kernels may do to it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernel.h"

namespace runner {

// The bits of an address from here up name its region: shared memory, the parameters, or an allocation.
constexpr int kOffsetBits = 36;
constexpr uint64_t kSharedAddress = 1024;
constexpr uint64_t kParametersAddress = uint64_t{1} << kOffsetBits;

constexpr size_t kMostSharedBytes = 48 << 10;

// Fresh memory holds NaNs. Null if there is no room.
void* allocate(size_t bytes, int card);
bool release(void* start);

// Negative for the host's memory.
int card_of(const void* pointer);

// The scheduler tells of each event that orders accesses. Two that nothing orders are a race, unless both
// read, or both write the same.
void begin_launch(const Launch& launch);
void begin_block();
void pass_barrier();
void begin_warp();
void pass_warp_barrier();

// While this is set, each access to global memory adds the number of its 128-byte line.
extern std::vector<uint64_t>* touched_lines;

}  // namespace runner
