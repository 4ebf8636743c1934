// What the durations' classes add to a row's gradient, of which `piece` holds the classes
// [first, first + count). `extras` are the cell's, as the lattice left them (see core/transducer.h).
#pragma once

#include "core/batch.h"

namespace rnnt::cpu::RNNT_ISA {

// The blank's posterior includes those of the big blanks, which move to their own classes.
template <class Real>
RNNT_INLINE void separate_big_blanks(const Batch& batch, const Real* extras, Real scale, Real* piece,
                                     int first, int count) {
  for (int k = 0; k < batch.big_blanks; ++k) {
    const Real slope = scale * extras[k];
    const int big_blank = batch.blank - batch.big_blanks + k;
    if (is_within(batch.blank, first, count)) piece[batch.blank - first] -= slope;
    if (is_within(big_blank, first, count)) piece[big_blank - first] += slope;
  }
}

// TDT's, after any clamp, which leaves them alone.
template <class Real>
RNNT_INLINE void write_duration_slopes(const Batch& batch, const Real* extras, Real scale, Real* piece,
                                       int first, int count) {
  for (int v = greater(first, batch.tokens); v < lesser(first + count, batch.classes); ++v)
    piece[v - first] = scale * extras[v - batch.tokens];
}

}  // namespace rnnt::cpu::RNNT_ISA
