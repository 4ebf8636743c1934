// Gives the peak class of a confident row minus the sum of the other gradients; see kConfidentSum.
#pragma once

#include "cpu/kernels/rows.h"

namespace rnnt::cpu::RNNT_ISA {

// Takes the gradients of one row, in one piece or several.
template <class Storage>
class RowBalance {
 public:
  using Real = RealOf<Storage>;

  // `piece` holds the gradients of the classes [first, first + count). The peak's, if it is there, becomes 0.
  // May read up to a vector past the piece.
  RNNT_INLINE void add(const Storage* row, Real peak, Real* piece, int first, int count) {
    V others{};
    V found{};  // in one lane, 1 + the peak's place in the piece
    V places = iota<Real>() + Real{1};
    const auto take = [&](V logits, V gradients) {
      others += logits == peak ? V{} : gradients;
      found = logits == peak ? places : found;
      places += static_cast<Real>(kWidth);
    };
    int v = 0;
    for (; v + kWidth <= count; v += kWidth) take(load(row + first + v), load(piece + v));
    if (v < count) {
      const auto is_inside = iota<Real>() < static_cast<Real>(count - v);
      take(is_inside ? load_first(row + first + v, count - v) : splat(static_cast<Real>(-kInfinity)),
           is_inside ? load(piece + v) : V{});
    }
    others_ += others;
    if (const int place = static_cast<int>(max_of_lanes(found)[0]) - 1; place >= 0) {
      piece[place] = 0;
      peak_class_ = first + place;
    }
  }

  // Once the whole row has been added. -1 for a row of -inf.
  RNNT_INLINE int peak_class() const { return peak_class_; }
  RNNT_INLINE Real peak_gradient() const { return 0 - sum_of_lanes(others_)[0]; }

 private:
  using V = Vec<Real>;
  static constexpr int kWidth = kLanes<Real>;

  V others_{};
  int peak_class_ = -1;
};

}  // namespace rnnt::cpu::RNNT_ISA
