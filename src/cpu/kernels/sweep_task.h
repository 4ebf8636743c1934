// The memory of one sweep: the forward (alpha) or the backward (beta) recursion of forward-backward.
//
// The two sweeps, possibly on two threads, start at opposite ends. In its first half, up to the midpoint,
// each keeps its sums. There they meet, which gives the total. In its second half each reads what the other
// kept, and so has alpha and beta for the posteriors. The two together store one sum a cell, and a cost alone
// needs no second halves.
#pragma once

#include "core/platform.h"

namespace rnnt::cpu {

// Vectors may be read and written this many entries before and after a row of lanes.
constexpr int kLaneSlack = 16;

RNNT_INLINE int64_t whole_vectors(int64_t lanes) { return ceil_div(lanes, kLaneSlack) * kLaneSlack; }

enum class SweepPhase { kFirstHalf, kMeeting, kSecondHalf };

// What a sweep's first half leaves, besides its sums.
struct alignas(64) Midpoint {
  double largest_score;  // NaN if any is NaN or +inf
  // The meeting writes these to the forward sweep's.
  double log_total;
  bool needs_float64;
};

struct SweepTask {
  SweepPhase phase;
  int b;
  bool forward;
  double* kept;  // the sums of both first halves
  int64_t kept_count;
  Midpoint* midpoints;  // backward's, then forward's
  double* buffers;      // the same
  int64_t buffer_count;

  RNNT_INLINE Midpoint& midpoint() const { return midpoints[forward ? 1 : 0]; }
  RNNT_INLINE double* buffer() const { return buffers + (forward ? buffer_count : 0); }

  RNNT_INLINE SweepTask in_direction(bool is_forward) const {
    SweepTask other = *this;
    other.forward = is_forward;
    return other;
  }
};

}  // namespace rnnt::cpu
