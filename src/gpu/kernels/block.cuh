// What the threads of a warp or block do together.
#pragma once

#include <cuda_runtime.h>

#include "core/platform.h"

#define RNNT_DEVICE __device__ __forceinline__

// Without a minimum of resident blocks, ptxas may spill registers to raise occupancy.
#define RNNT_KERNEL(threads, blocks) __global__ void __launch_bounds__(threads, blocks)

// Sized by each launch.
extern __shared__ __align__(16) double rnnt_shared_memory[];

namespace rnnt::gpu {

constexpr int kWarp = 32;
constexpr int kBlock = 256;
constexpr int kWarps = kBlock / kWarp;
constexpr unsigned kAllLanes = 0xffffffffU;

// Blocks of kBlock threads to keep resident; float64 needs more registers.
template <class Element>
constexpr int kResidentBlocks = sizeof(Element) == 8 ? 2 : 3;

template <class T>
RNNT_DEVICE T* shared_memory() {
  return reinterpret_cast<T*>(rnnt_shared_memory);
}

RNNT_DEVICE int thread_index() { return static_cast<int>(threadIdx.x); }
RNNT_DEVICE int thread_count() { return static_cast<int>(blockDim.x); }

// Kernels loop over their jobs with for_each_job, so any number of blocks does them all.
struct Grid {
  int64_t jobs;
  int threads;
  size_t shared_bytes = 0;
};

// Every thread of a block sees the same jobs, so a job may hold barriers.
template <class Job>
RNNT_DEVICE void for_each_job(int64_t jobs, Job job) {
  for (int64_t index = blockIdx.x; index < jobs; index += gridDim.x) job(index);
}

// Calls visit(row, lane) with a warp to each row.
template <class Visit>
RNNT_DEVICE void for_each_warp_row(int64_t rows, Visit visit) {
  for_each_job(ceil_div(rows, kWarps), [&](int64_t job) {
    if (const int64_t row = job * kWarps + thread_index() / kWarp; row < rows)
      visit(row, thread_index() % kWarp);
  });
}

// Calls use(i, fetch(i)) for i = first, first + step, ... below `end`. Fetches go several at a time:
// a store might alias the next load, so the compiler would wait for memory at each element.
template <int Ahead = 4, class Index, class Fetch, class Use>
RNNT_DEVICE void fetch_and_use(Index first, Index end, int step, Fetch fetch, Use use) {
  for (; first < end; first += Ahead * step) {
    decltype(fetch(first)) fetched[Ahead] = {};
#pragma unroll
    for (int k = 0; k < Ahead; ++k) {
      if (k == 0 || first + k * step < end) fetched[k] = fetch(first + k * step);
    }
#pragma unroll
    for (int k = 0; k < Ahead; ++k) {
      if (k == 0 || first + k * step < end) use(first + k * step, fetched[k]);
    }
  }
}

inline Grid warp_rows(int64_t rows) { return {ceil_div(rows, kWarps), kBlock}; }

// Reduces each aligned group of `lanes` lanes in a fixed order. The whole warp must call.
template <class T, class Combine>
RNNT_DEVICE T reduce_lanes(T value, int lanes, Combine combine) {
  for (int distance = lanes / 2; distance > 0; distance /= 2) {
    value = combine(value, __shfl_xor_sync(kAllLanes, value, distance));
  }
  return value;
}

template <class T>
RNNT_DEVICE T sum_of_warp(T value) {
  return reduce_lanes(value, kWarp, [](T a, T b) { return a + b; });
}

// The grid of a kernel that uses the block-wide functions below, with a block to each job. Every thread of
// the block must make each such call.
inline Grid whole_blocks(int64_t jobs) { return {jobs, kBlock, kBlock * sizeof(int64_t)}; }

// Reduces over the block in a fixed order. Every thread gets the result.
template <class T, class Combine>
RNNT_DEVICE T reduce_block(T value, Combine combine) {
  value = reduce_lanes(value, kWarp, combine);
  T* results = shared_memory<T>();
  if (thread_index() % kWarp == 0) results[thread_index() / kWarp] = value;
  __syncthreads();
  value = results[0];
  for (int warp = 1; warp < kWarps; ++warp) value = combine(value, results[warp]);
  __syncthreads();
  return value;
}

template <class T>
RNNT_DEVICE T sum_of_block(T value) {
  return reduce_block(value, [](T a, T b) { return a + b; });
}

template <class T>
RNNT_DEVICE T max_of_block(T value) {
  return reduce_block(value, [](T a, T b) { return max(a, b); });
}

// Calls visit(i, start) for each i below `count`, where start is the sum of size(j) over all j < i, and
// returns the whole sum. A visit may overwrite its own size.
template <class Size, class Visit>
RNNT_DEVICE int64_t exclusive_scan(int64_t count, Size size, Visit visit) {
  const int64_t share = ceil_div(count, kBlock);
  const int64_t begin = thread_index() * share;
  const int64_t end = min(begin + share, count);
  auto* totals = shared_memory<int64_t>();
  int64_t own = 0;
  for (int64_t i = begin; i < end; ++i) own += size(i);
  totals[thread_index()] = own;
  __syncthreads();
  int64_t start = 0;
  for (int i = 0; begin < end && i < thread_index(); ++i) start += totals[i];
  for (int64_t i = begin; i < end; ++i) {
    const int64_t next = start + size(i);
    visit(i, start);
    start = next;
  }
  __syncthreads();
  return sum_of_block(own);
}

// The hardware's exponential errs by about |x| ulps, as the subtraction that made x already did. These two
// flush denormals, as the CPU engine does; keeping them would take several more instructions.
#ifdef __CUDA_ARCH__
RNNT_DEVICE float fast_exp2(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

RNNT_DEVICE float fast_reciprocal(float x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
#else
RNNT_DEVICE float fast_exp2(float x) { return exp2f(x); }
RNNT_DEVICE float fast_reciprocal(float x) { return 1 / x; }
#endif

constexpr float kLog2OfE = 1.44269504F;

RNNT_DEVICE float fast_exp(float x) { return fast_exp2(x * kLog2OfE); }
RNNT_DEVICE double fast_exp(double x) { return exp(x); }

}  // namespace rnnt::gpu
