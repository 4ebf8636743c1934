// A few neighbouring columns of up to a vector of rows, as a vector for each column.
#pragma once

#include "cpu/kernels/simd_storage.h"
#include "cpu/kernels/widened.h"

namespace rnnt::cpu::RNNT_ISA {

// The vectors' Number may be wider than what is in memory. These touch no more than `count` elements.
template <class Number, class Storage>
RNNT_INLINE Vec<Number> load_numbers(const Storage* from, int count) {
  if constexpr (std::is_same_v<Number, RealOf<Storage>>) {
    return load_some(from, count);
  } else {
    return Widened<float>::widen(load_first(from, min(count, kLanes<Number>))).part[0];
  }
}

template <class Real, class V>
RNNT_INLINE void store_numbers(Real* to, V values, int count) {
  if constexpr (std::is_same_v<ElementOf<V>, Real>) {
    store_some(to, values, count);
  } else {
    store_first(to, Widened<float>{{values, values}}.narrow(), min(count, kLanesOf<V>));
  }
}

// The two members of `count` pairs, at most a vector's worth. The other lanes are 0.
template <class V, class Real>
RNNT_INLINE void load_pairs(const Real* from, int count, V& firsts, V& seconds) {
  constexpr int kWidth = kLanesOf<V>;
  const V low = load_numbers<ElementOf<V>>(from, 2 * count);
  const V high = 2 * count > kWidth ? load_numbers<ElementOf<V>>(from + kWidth, 2 * count - kWidth) : V{};
  firsts = alternate_lanes<0>(low, high, std::make_integer_sequence<int, kWidth>{});
  seconds = alternate_lanes<1>(low, high, std::make_integer_sequence<int, kWidth>{});
}

template <class V, class Real>
RNNT_INLINE void store_pairs(Real* to, int count, V firsts, V seconds) {
  constexpr int kWidth = kLanesOf<V>;
  constexpr std::make_integer_sequence<int, kWidth> kEachLane{};
  store_numbers(to, interleave<0>(firsts, seconds, kEachLane), 2 * count);
  if (2 * count > kWidth)
    store_numbers(to + kWidth, interleave<kWidth / 2>(firsts, seconds, kEachLane), 2 * count - kWidth);
}

// Fills a vector's worth of `columns`, of which `count` mean something. Lanes past the rows get `padding`.
template <class V, class Storage>
RNNT_INLINE void load_columns(const Storage* from, int64_t stride, int rows, int count, V padding,
                              V* columns) {
  V square[kLanesOf<V>];
#pragma GCC unroll 16
  for (int r = 0; r < kLanesOf<V>; ++r)
    square[r] = r < rows ? load_numbers<ElementOf<V>>(from + r * stride, count) : padding;
  transpose(square);
#pragma GCC unroll 16
  for (int i = 0; i < kLanesOf<V>; ++i) columns[i] = square[i];
}

// Writes column(i) for each i below `count`, at most a vector's worth. Row r begins at row_start(r).
template <class Column, class RowStart>
RNNT_INLINE void store_columns(int rows, int count, Column column, RowStart row_start) {
  using V = decltype(column(0));
  V square[kLanesOf<V>];
#pragma GCC unroll 16
  for (int i = 0; i < kLanesOf<V>; ++i) square[i] = i < count ? column(i) : V{};
  transpose(square);
#pragma GCC unroll 16
  for (int r = 0; r < kLanesOf<V>; ++r) {
    if (r < rows) store_numbers(row_start(r), square[r], count);
  }
}

}  // namespace rnnt::cpu::RNNT_ISA
