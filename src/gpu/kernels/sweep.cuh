// What the alpha and beta sweeps of all lattices share. A block sweeps one utterance in one direction, a
// thread to a lane with its sum in a register. More lanes than threads are taken in strips, one after
// another, each reading its edge from what the last one stored.
#pragma once

#include "core/batch.h"
#include "gpu/kernels/block.cuh"

namespace rnnt::gpu {

constexpr int kMostSweepThreads = 512;

// Forward-backward's variables, as logarithms.
struct PathSums {
  double* alpha;
  double* beta;
};

RNNT_DEVICE float log_one_plus(float x) { return log1pf(x); }
RNNT_DEVICE double log_one_plus(double x) { return log1p(x); }

// Log-sum-exp. The sums are doubles; only the bounded correction is computed as Real.
template <class Real>
RNNT_DEVICE double log_add(double a, double b) {
  const double high = fmax(a, b);
  // The gap between two -inf is NaN, which fmax replaces by -1000, whose exp is 0.
  const Real gap = fmax(static_cast<Real>(fmin(a, b) - high), Real{-1000});
  return high + log_one_plus(fast_exp(gap));
}

// exp of a log-posterior, which rounding or huge scores can carry above 0.
template <class Real>
RNNT_DEVICE Real posterior(double log_posterior) {
  return fast_exp(fmin(static_cast<Real>(log_posterior), Real{1}));
}

// Hands each thread's value to the next. Two buffers in turn need only one barrier a step.
class Neighbours {
 public:
  static size_t bytes(int threads) { return 2 * sizeof(double) * threads; }

  // What the thread before passed; thread 0 gets `edge`.
  RNNT_DEVICE double pass(double value, double edge) {
    double* values = shared_memory<double>() + turn_ * thread_count();
    turn_ ^= 1;
    values[thread_index()] = value;
    __syncthreads();
    return thread_index() == 0 ? edge : values[thread_index() - 1];
  }

 private:
  int turn_ = 0;
};

inline Grid sweep_grid(const Batch& batch, int directions) {
  const int threads = min((batch.max_labels / kWarp + 1) * kWarp, kMostSweepThreads);
  return {int64_t{batch.size} * directions, threads, Neighbours::bytes(threads)};
}

// Calls step(i, fetch(i)) for each i below `count`. A group of steps is fetched while the group before it
// runs, so that the chain of steps does not wait for memory. Refilling one slot at a time would not do: the
// compiler moves each value between registers a step later, and waits for it there. fetch must accept a few i
// past the end, and do no arithmetic on what it loads, except in branches that are seldom taken.
template <class Fetch, class Step>
RNNT_DEVICE void run_ahead(int count, Fetch fetch, Step step) {
  constexpr int kGroup = sizeof(fetch(0)) > 24 ? 2 : 4;
  struct Group {
    decltype(fetch(0)) inputs[kGroup];
  };
  Group next{};
#pragma unroll 1
  for (int first = -kGroup; first < count; first += kGroup) {
    const Group current = next;
#pragma unroll
    for (int k = 0; k < kGroup; ++k) next.inputs[k] = fetch(first + kGroup + k);
    if (first < 0) continue;
#pragma unroll
    for (int k = 0; k < kGroup; ++k) {
      if (first + k < count) step(first + k, current.inputs[k]);
    }
  }
}

}  // namespace rnnt::gpu
