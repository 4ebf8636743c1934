// What the durations' classes add to a row's gradient, of which `piece` holds the classes
// [first, first + count). `duration_scores` are the cell's, as the lattice left them (see core/transducer.h).
#pragma once

#include "core/batch.h"

namespace rnnt::cpu::RNNT_ISA {

template <class Real>
RNNT_INLINE void subtract_big_blanks(const Batch& batch, const Real* duration_scores, Real scale, Real* piece,
                                     int first, int count) {
  for (int k = 0; k < batch.big_blanks; ++k) {
    const int big_blank = batch.blank - batch.big_blanks + k;
    if (is_within(big_blank, first, count)) piece[big_blank - first] += scale * duration_scores[k];
  }
}

// TDT's duration classes. Call it after any clamp, which does not apply to them.
template <class Real>
RNNT_INLINE void write_duration_gradients(const Batch& batch, const Real* duration_scores, Real scale,
                                          Real* piece, int first, int count) {
  for (int v = max(first, batch.tokens); v < min(first + count, batch.classes); ++v)
    piece[v - first] = scale * duration_scores[v - batch.tokens];
}

}  // namespace rnnt::cpu::RNNT_ISA
