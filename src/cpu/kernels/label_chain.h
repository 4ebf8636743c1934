// Labels that keep their frame make each cell of a frame depend on its neighbour:
//
//     sum[u] = entering[u] + link[u] * sum[u - 1], or u + 1 in the backward sweep.
//
// A parallel prefix scan, which doubles its reach in each pass, keeps that in vectors.
#pragma once

#include "cpu/kernels/path_sums.h"

namespace rnnt::cpu::RNNT_ISA {

// Takes the vectors of a frame in the sweep's order: upward or downward.
template <class Number, bool Up>
class LabelChain {
 public:
  using Sums = PathSums<Number>;

  // Normalised, as a frame can have any number of links.
  RNNT_INLINE Sums next(Sums entering, Sums links) {
    scan<1>(entering, links, kEachLane);
    last_ = (entering +
             links * Sums{spread_end(last_.mantissa, kEachLane), spread_end(last_.exponent, kEachLane)})
                .normalised();
    return last_;
  }

 private:
  using V = Vec<Number>;
  static constexpr int kWidth = kLanes<Number>;
  static constexpr std::make_integer_sequence<int, kWidth> kEachLane{};

  // In each group of 2 * reach lanes, the later half goes on from the end of the earlier.
  static constexpr bool is_later(int lane, int reach) { return ((lane & reach) != 0) == Up; }
  static constexpr int end_of_earlier(int lane, int reach) {
    return (lane & -2 * reach) + reach - (Up ? 1 : 0);
  }

  template <int Reach, int... I>
  RNNT_INLINE static void scan(Sums& sums, Sums& links, std::integer_sequence<int, I...> lanes) {
    const auto spread = [](V v) { return __builtin_shufflevector(v, v, end_of_earlier(I, Reach)...); };
    const auto if_later = [](V v, V otherwise) {
      return __builtin_shufflevector(v, otherwise, (is_later(I, Reach) ? I : kWidth + I)...);
    };
    sums = sums + links * Sums{spread(sums.mantissa), if_later(spread(sums.exponent), Sums::zero().exponent)};
    links = links * Sums{if_later(spread(links.mantissa), Sums::one().mantissa),
                         if_later(spread(links.exponent), Sums::one().exponent)};
    if constexpr (2 * Reach < kWidth) scan<2 * Reach>(sums, links, lanes);
  }

  template <int... I>
  RNNT_INLINE static V spread_end(V v, std::integer_sequence<int, I...> /*lanes*/) {
    return __builtin_shufflevector(v, v, (0 * I + (Up ? kWidth - 1 : 0))...);
  }

  Sums last_ = Sums::zero();
};

}  // namespace rnnt::cpu::RNNT_ISA
