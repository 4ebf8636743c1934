// The matrix product of the fused joiner: a tile of rows times a panel of columns.
#pragma once

#include "cpu/kernels/joint_task.h"
#include "cpu/kernels/rows.h"

namespace rnnt::cpu::RNNT_ISA {

// The accumulators fill all but a few registers.
#if RNNT_VECTOR_BYTES == 64 || defined(__aarch64__)
constexpr int kPanelVectors = 4;
#else
constexpr int kPanelVectors = 2;
#endif

template <class Real>
constexpr int kPanel = kPanelVectors* kLanes<Real>;
static_assert(kJointColumns % kPanel<float> == 0);

// The vectors of a panel that its first `columns` columns reach into.
template <class Real>
RNNT_INLINE int vectors_for(int columns) {
  return min(kPanelVectors, static_cast<int>(ceil_div(columns, kLanes<Real>)));
}

// A unit is what one lane multiplies in one instruction: here a single number, and in Pairs two. `along`
// packs neighbours of one row into a unit, and `across` the same column of neighbouring rows.
template <class Number>
struct Singles {
  using Real = Number;
  using Unit = Number;
  static constexpr int kDepth = 1;

  RNNT_INLINE static Vec<Real> add_product(Vec<Real> sum, Vec<Unit> a, Vec<Unit> b) { return fma(a, b, sum); }

  // Lane i of the result holds lane i of rows(0), rows(1), ...
  template <class Rows>
  RNNT_INLINE static Vec<Unit> across(Rows rows) {
    return rows(0);
  }

  // Neighbouring numbers of `parts(0)`, `parts(1)`, ... share a unit.
  template <class Parts>
  RNNT_INLINE static Vec<Unit> along(Parts parts) {
    return parts(0);
  }
};

#if defined(__AVX512BF16__)
// Two bfloat16 that are consecutive terms of a dot product.
struct Pairs {
  using Real = float;
  using Unit = uint32_t;
  static constexpr int kDepth = 2;

  RNNT_INLINE static Floats add_product(Floats sum, Words a, Words b) {
    return _mm512_dpbf16_ps(sum, bit_cast<__m512bh>(a), bit_cast<__m512bh>(b));
  }

  template <class Rows>
  RNNT_INLINE static Words across(Rows rows) {
    const Vec<uint16_t> lane = iota<uint16_t>();
    const auto interleaved = bit_cast<__m512i>(lane >> 1 | (lane & 1) << 4);
    return bit_cast<Words>(_mm512_permutexvar_epi16(interleaved, bit_cast<__m512i>(along(rows))));
  }

  template <class Parts>
  RNNT_INLINE static Words along(Parts parts) {
    return bit_cast<Words>(_mm512_cvtne2ps_pbh(parts(1), parts(0)));
  }
};

template <class Storage>
using UnitsOf = std::conditional_t<std::is_same_v<Storage, BFloat16>, Pairs, Singles<RealOf<Storage>>>;
#else
template <class Storage>
using UnitsOf = Singles<RealOf<Storage>>;
#endif

// c[r][j] = start[r][j] + sum over k of a[r][k] * b[k][j], for j in one panel. The rows of b are a panel
// apart, and the others as far as their `_row` says.
template <class Units>
struct Product {
  using Real = typename Units::Real;
  using Unit = typename Units::Unit;

  const Unit* a;
  int64_t a_row;
  const Unit* b;
  const Real* start;
  int64_t start_row;
  Real* c;
  int64_t c_row;

  // `rows` is rounded up to kJointMicroRows. Only the first `vectors` of the panel are computed. Inlined into
  // a large kernel, its loop runs short of registers.
  template <int Vectors = kPanelVectors>
  __attribute__((noinline)) void run(int rows, int steps, int vectors = kPanelVectors) const {
    if constexpr (Vectors > 1) {
      if (vectors < Vectors) return run<Vectors - 1>(rows, steps, vectors);
    }
    // A block of b stays in L1 while all rows pass over it. Meanwhile each pass prefetches its share of the
    // next block, but only into L2: L1 cannot hold two blocks.
    constexpr int kBlockSteps = 96;
    constexpr int64_t kStepBytes = kPanel<Real> * sizeof(Unit);
    for (int first = 0; first < steps; first += kBlockSteps) {
      const int count = min(kBlockSteps, steps - first);
      for (int r = 0; r < rows; r += kJointMicroRows) {
        const int64_t ahead = count * kStepBytes + r * kStepBytes / kJointTile;
        const Real* from = first == 0 ? start + r * start_row : c + r * c_row;
        add_block<Vectors>(a + r * a_row + first, b + int64_t{first} * kPanel<Real>, count, from,
                           first == 0 ? start_row : c_row, c + r * c_row, ahead);
      }
    }
  }

 private:
  template <int Vectors>
  RNNT_INLINE void add_block(const Unit* left, const Unit* right, int steps, const Real* from,
                             int64_t from_row, Real* to, int64_t ahead) const {
    constexpr int kWidth = kLanes<Real>;
    const int64_t left_row = a_row;
    const int64_t to_row = c_row;
    Vec<Real> sums[kJointMicroRows][Vectors];
#pragma GCC unroll 24
    for (int i = 0; i < kJointMicroRows * Vectors; ++i) {
      sums[i / Vectors][i % Vectors] = load(from + i / Vectors * from_row + i % Vectors * kWidth);
    }
    do {
      Vec<Unit> columns[Vectors];
#pragma GCC unroll 4
      for (int j = 0; j < Vectors; ++j) columns[j] = load_as<Vec<Unit>>(right + j * kWidth);
      prefetch<Cache::kSecond>(right, ahead);
#pragma GCC unroll 6
      for (int r = 0; r < kJointMicroRows; ++r) {
        const Vec<Unit> factor = splat(left[r * left_row]);
#pragma GCC unroll 4
        for (int j = 0; j < Vectors; ++j) sums[r][j] = Units::add_product(sums[r][j], factor, columns[j]);
      }
      ++left;
      right += kPanel<Real>;
    } while (--steps > 0);
#pragma GCC unroll 24
    for (int i = 0; i < kJointMicroRows * Vectors; ++i) {
      store(to + i / Vectors * to_row + i % Vectors * kWidth, sums[i / Vectors][i % Vectors]);
    }
  }
};

}  // namespace rnnt::cpu::RNNT_ISA
