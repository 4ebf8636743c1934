// The memory of one sweep: the forward (alpha) or the backward (beta) recursion of forward-backward.
//
// The two sweeps, possibly on two threads, start at opposite ends. In its first half, up to the midpoint,
// each pushes its rows on a stack. In its second half it pops the other's rows, and has alpha and beta for
// the posteriors. So the two together store one sum a cell, and a cost alone needs only the first halves.
#pragma once

#include "core/platform.h"

namespace rnnt::cpu {

// Vectors may be read and written this many entries before and after a row of lanes.
constexpr int kLaneSlack = 16;

// Rows of any length. The two stacks of a lattice grow toward each other.
struct RowStack {
  double* top;
  bool upward;

  RNNT_INLINE double* push(int64_t count) { return upward ? (top += count) - count : top -= count; }
  RNNT_INLINE double* pop(int64_t count) { return upward ? top -= count : (top += count) - count; }
};

// What a sweep's first half leaves for both second halves.
struct alignas(64) Midpoint {
  RowStack stack;
  bool finite;
};

struct SweepTask {
  int b;
  bool forward;
  double* stacks_begin;
  double* stacks_end;
  Midpoint* midpoints;  // backward's, then forward's
  double* buffers;      // this sweep's rows of lanes
  int64_t buffer_pitch;

  template <class T>
  RNNT_INLINE T* lanes(int buffer) const {
    return reinterpret_cast<T*>(buffers + buffer * buffer_pitch + kLaneSlack);
  }

  RNNT_INLINE RowStack own_stack() const { return {forward ? stacks_begin : stacks_end, forward}; }
  RNNT_INLINE Midpoint& own_midpoint() const { return midpoints[forward ? 1 : 0]; }
  RNNT_INLINE Midpoint& other_midpoint() const { return midpoints[forward ? 0 : 1]; }
};

}  // namespace rnnt::cpu
