// What the alpha and beta sweeps of all lattices share. A block sweeps one utterance in one direction, a
// thread to a lane. More lanes than threads are taken in strips, one after another, each reading its edge
// from what the last one stored.
#pragma once

#include "core/transducer.h"
#include "gpu/kernels/sums.cuh"

namespace rnnt::gpu {

// The edges of strips take registers, and so leave room for fewer threads.
template <bool HasStrips>
constexpr int kMostSweepThreads = HasStrips ? 384 : 512;

// `may_spare_strips` says whether there is a kernel without them.
inline int sweep_threads(int lanes, bool may_spare_strips) {
  const int most = may_spare_strips && lanes <= kMostSweepThreads<false> ? kMostSweepThreads<false>
                                                                         : kMostSweepThreads<true>;
  return static_cast<int>(min<int64_t>(ceil_div(lanes, kWarp) * kWarp, most));
}

// What one sweep leaves, besides its sums.
struct SweepResult {
  double log_total;
  int32_t is_float64;
};

// Calls use(number) with the type that holds the sums of both sweeps of an utterance.
template <class Real, class Use>
RNNT_DEVICE void with_number_of(const SweepResult* both, Use use) {
  if constexpr (sizeof(Real) == 4) {
    if (both[0].is_float64 == 0 && both[1].is_float64 == 0) return use(float{});
  }
  use(double{});
}

// Hands each thread's sum to the next. Two buffers in turn need only one barrier a step.
template <class Number>
class Neighbours {
 public:
  static size_t bytes(int threads) { return 2 * sizeof(Slot) * (threads + 1); }

  // Thread 0 gets zero, until it sets another edge.
  RNNT_DEVICE Neighbours() : own_(shared_memory<Slot>() + 2 * thread_index()) {
    for (int turn = 0; turn < 2; ++turn) set_edge(turn, Sum<Number>::zero());
  }

  RNNT_DEVICE void set_edge(int turn, const Sum<Number>& edge) const {
    if (thread_index() == 0) own_[turn] = {edge.mantissa, edge.exponent};
  }

  RNNT_DEVICE Sum<Number> pass(int turn, const Sum<Number>& sum) const {
    own_[2 + turn] = {sum.mantissa, sum.exponent};
    __syncthreads();
    const Slot received = own_[turn];
    return {received.mantissa, received.exponent};
  }

 private:
  struct alignas(8) Slot {
    Number mantissa;
    Number exponent;
  };

  Slot* own_;
};

// The steps that are fetched together, as far as the registers allow. Sums are normalised once in each group.
template <class Number, bool HasStrips>
constexpr int kStepGroup = sizeof(Number) == 8 ? 2
                           : HasStrips         ? 4
                                               : 8;

// Calls step(k, convert(fetch())) `count` times, where k counts within a group of Group steps. A group is
// converted, and the next one fetched into the same registers, before it runs. So the chain of steps does not
// wait for memory. fetch must accept two groups past the end, and do no arithmetic on what it loads.
template <int Group, class Fetch, class Convert, class Step>
RNNT_DEVICE void run_ahead(int count, Fetch fetch, Convert convert, Step step) {
  static_assert(Group % 2 == 0, "Neighbours take turns");
  decltype(fetch()) next[Group];
#pragma unroll
  for (int k = 0; k < Group; ++k) next[k] = fetch();
#pragma unroll 1
  for (; count >= Group; count -= Group) {
    decltype(convert(next[0])) current[Group];
#pragma unroll
    for (int k = 0; k < Group; ++k) current[k] = convert(next[k]);
#pragma unroll
    for (int k = 0; k < Group; ++k) next[k] = fetch();
#pragma unroll
    for (int k = 0; k < Group; ++k) step(k, current[k]);
  }
#pragma unroll
  for (int k = 0; k < Group - 1; ++k) {
    if (k < count) step(k, convert(next[k]));
  }
}

// Hides how a pointer to global memory was found, or nvcc would find it again on each step.
template <class T>
RNNT_DEVICE T* held(T* pointer) {
#ifdef __CUDA_ARCH__
  asm("" : "+l"(pointer));
  __builtin_assume(__isGlobal(pointer));
#endif
  return pointer;
}

// What a step reads, and in strips what thread 0 gets from the strip before.
template <class Scores>
struct StepInput {
  Scores scores;
  StoredSum edge;
};

template <class Number, class Real>
RNNT_DEVICE Arcs<Real> in_reach(const Arcs<Real>& scores) {
  if constexpr (sizeof(Number) == 4) {
    return {fmax(scores.blank, kLeastFloatScore), fmax(scores.label, kLeastFloatScore)};
  } else {
    return scores;
  }
}

template <class Number>
struct ArcSums {
  Sum<Number> blank;
  Sum<Number> label;

  // For float32 sums, the scores have been through in_reach.
  template <class Real>
  RNNT_DEVICE static ArcSums of(const Arcs<Real>& scores, Number& largest) {
    constexpr bool kInReach = sizeof(Number) == 4;
    ArcSums arcs{Sum<Number>::template of_score<kInReach>(scores.blank),
                 Sum<Number>::template of_score<kInReach>(scores.label)};
    largest = fmax(largest, fmax(arcs.blank.exponent, arcs.label.exponent));
    return arcs;
  }
};

// Sweeps in float32 if `tries_float`, and in float64 unless that was exact (see fits_float). sweep(Number{})
// has one thread write result.log_total, and returns the largest exponent of the scores that its own thread
// read: +inf for one that is NaN or +inf. An arc has `scores_per_arc` of them. Only thread 0 may then read
// the result.
template <class Real, class Sweep>
RNNT_DEVICE void sweep_exactly(SweepResult& result, bool tries_float, double arcs, int scores_per_arc,
                               bool from_logits, Sweep sweep) {
  if constexpr (sizeof(Real) == 4) {
    if (tries_float) {
      const double largest = scores_per_arc * (sweep(float{}) + 0.5) * kLogOf2;
      __syncthreads();
      if (__syncthreads_or(fits_float(result.log_total, arcs, largest, from_logits) ? 0 : 1) == 0) {
        if (thread_index() == 0) result.is_float64 = 0;
        return;
      }
    }
  }
  const bool has_defect = __syncthreads_or(sweep(double{}) == kInfinity ? 1 : 0) != 0;
  if (thread_index() == 0) result = {has_defect ? kNaN : result.log_total, 1};
}

}  // namespace rnnt::gpu
