// What the threads of a warp or block do together.
#pragma once

#include <cuda_runtime.h>

#include "core/platform.h"

#define RNNT_DEVICE __device__ __forceinline__

// Without a least number of blocks, ptxas may spill registers to raise occupancy.
#define RNNT_KERNEL(threads, blocks) __global__ void __launch_bounds__(threads, blocks)

// Sized by each launch.
extern __shared__ double rnnt_shared_memory[];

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
template <class Index, class Fetch, class Use>
RNNT_DEVICE void fetch_and_use(Index first, Index end, int step, Fetch fetch, Use use) {
  constexpr int kAhead = 4;
  for (; first < end; first += kAhead * step) {
    decltype(fetch(first)) fetched[kAhead] = {};
#pragma unroll
    for (int k = 0; k < kAhead; ++k) {
      if (first + k * step < end) fetched[k] = fetch(first + k * step);
    }
#pragma unroll
    for (int k = 0; k < kAhead; ++k) {
      if (first + k * step < end) use(first + k * step, fetched[k]);
    }
  }
}

inline Grid warp_rows(int64_t rows) { return {ceil_div(rows, kWarps), kBlock}; }

// Folds each aligned group of `lanes` lanes in a fixed order. The whole warp must call.
template <class T, class Fold>
RNNT_DEVICE T fold_lanes(T value, int lanes, Fold fold) {
  for (int distance = lanes / 2; distance > 0; distance /= 2) {
    value = fold(value, __shfl_xor_sync(kAllLanes, value, distance));
  }
  return value;
}

template <class T>
RNNT_DEVICE T sum_of_warp(T value) {
  return fold_lanes(value, kWarp, [](T a, T b) { return a + b; });
}

// The hardware's exponential errs by about |x| ulps, as the subtraction that made x already did.
RNNT_DEVICE float fast_exp(float x) { return __expf(x); }
RNNT_DEVICE double fast_exp(double x) { return exp(x); }

}  // namespace rnnt::gpu
