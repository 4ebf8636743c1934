// The joiner's products where one factor is mostly zeros: the hidden layer after ReLU, or a trained model's
// gradient of the logits. Rows stay dense in memory, and a mask has a bit for each unit that is not 0.
#pragma once

#include "cpu/kernels/matrix.h"

namespace rnnt::cpu::RNNT_ISA {

// One row has only its own sums to hide the latency of a multiply-add, so it takes this many vectors at once.
constexpr int kStripVectors = 8;

// The columns that are worth computing together.
template <class Real>
constexpr int kStrip = max(kJointColumns, kStripVectors* kLanes<Real>);

// Writes the masks of `count` units, whole vectors, and returns how many bits are set.
template <class Unit>
RNNT_INLINE int find_masks(const Unit* units, int count, JointMask* masks) {
  constexpr int kWidth = kLanes<Unit>;
  int total = 0;
  for (int first = 0; first < count; first += kMaskBits) {
    JointMask mask = 0;
    for (int i = 0; i < min(kMaskBits, count - first); i += kWidth) {
      const auto is_set = load_as<Vec<Unit>>(units + first + i) != 0;
#if RNNT_VECTOR_BYTES == 32
      if constexpr (sizeof(Unit) == 4) {
        mask |= static_cast<JointMask>(_mm256_movemask_ps(bit_cast<Floats>(is_set))) << i;
        continue;
      }
#endif
      const auto bits = is_set & (1 << iota<ElementOf<decltype(is_set)>>());
      mask |= static_cast<JointMask>(sum_of_lanes(bits)[0]) << i;
    }
    masks[first / kMaskBits] = mask;
    total += __builtin_popcountll(mask);
  }
  return total;
}

// Hides where a pointer came from. Otherwise GCC works out the address of each vector after it anew, which
// takes more instructions than the arithmetic.
template <class T>
RNNT_INLINE T* opaque(T* pointer) {
  asm volatile("" : "+r"(pointer));
  return pointer;
}

// Prefetches into L2 one step of a strip, `ahead` units on.
template <class Unit>
RNNT_INLINE void prefetch_step(const Unit* strip, int vectors, int64_t panel_stride, int64_t ahead) {
#pragma GCC unroll 8
  for (int j = 0; j < vectors; j += kLineBytes / RNNT_VECTOR_BYTES) {
    prefetch<Cache::kSecond>(
        strip, (ahead + j / kPanelVectors * panel_stride + j % kPanelVectors * kLanes<Unit>)*sizeof(Unit));
  }
}

// Prefetches one mask's worth of a row, `ahead` units on.
template <class Unit>
RNNT_INLINE void prefetch_word(const Unit* row, int64_t ahead) {
#pragma GCC unroll 8
  for (int i = 0; i < kMaskBits; i += kLineBytes / sizeof(Unit)) prefetch(row, (ahead + i) * sizeof(Unit));
}

// A Product over several panels that leaves out the zeros of `a`. It adds the other terms in the same order,
// so if b is finite it has the same bits.
template <class Units>
struct MaskedProduct {
  using Real = typename Units::Real;
  using Unit = typename Units::Unit;

  Product<Units> dense;
  int64_t panel_stride;  // of b
  const JointMask* masks;
  int words;  // of each row's masks

  // `columns` is a multiple of kJointColumns. With `by_word`, all rows pass over one mask's worth of b while
  // it is in L1.
  template <int Vectors = kStripVectors>
  void run(int rows, int columns, bool by_word, int first = 0) const {
    constexpr int kColumns = Vectors * kLanes<Real>;
    for (; first + kColumns <= columns; first += kColumns) {
      if (!by_word) add_block<Vectors, false>(rows, first, 0);
      for (int word = 0; by_word && word < words; ++word) add_block<Vectors, true>(rows, first, word);
    }
    if constexpr (kColumns > kJointColumns) run<Vectors / 2>(rows, columns, by_word, first);
  }

 private:
  template <int Vectors, bool OneWord>
  __attribute__((noinline)) void add_block(int rows, int first, int first_word) const {
    const int end_word = OneWord ? first_word + 1 : words;
    constexpr int kWidth = kLanes<Real>;
    constexpr int64_t kWordUnits = int64_t{kMaskBits} * kPanel<Real>;
    const MaskedProduct own = *this;  // which no store can change
    const int64_t stride = panel_stride;
    const Unit* strip = dense.b + first / kPanel<Real> * stride;
    const int64_t next_block = end_word < words ? end_word * kWordUnits : Vectors / kPanelVectors * stride;
    const Real* from = (first_word == 0 ? dense.start : dense.c) + first;
    const int64_t from_row = first_word == 0 ? dense.start_row : dense.c_row;
    for (int64_t r = 0; r < rows; ++r) {
      if (r < kMaskBits) prefetch_step(strip, Vectors, stride, next_block + r * kPanel<Real>);
      if (!OneWord && from == own.dense.c + first) {
        JointMask any = 0;
        for (int word = 0; word < own.words; ++word) any |= own.masks[r * own.words + word];
        if (any == 0) continue;
      }
      const Real* start = opaque(from + r * from_row);
      Vec<Real> sums[Vectors];
#pragma GCC unroll 8
      for (int j = 0; j < Vectors; ++j) sums[j] = load(start + j * kWidth);
      for (int64_t word = first_word; word < end_word; ++word) {
        const Unit* left = opaque(own.dense.a + r * own.dense.a_row + word * kMaskBits);
        if (OneWord) prefetch_word(left, own.dense.a_row);
        const Unit* right = opaque(strip + word * kWordUnits);
        for (JointMask mask = own.masks[r * own.words + word]; mask != 0; mask &= mask - 1) {
          const uint64_t k = static_cast<unsigned>(__builtin_ctzll(mask));
          const Vec<Unit> factor = splat(left[k]);
          const Unit* step = right + k * kPanel<Real>;
#pragma GCC unroll 4
          for (int j = 0; j < Vectors; j += kPanelVectors) {
            step = opaque(j == 0 ? step : step + stride);
#pragma GCC unroll 4
            for (int i = 0; i < kPanelVectors; ++i)
              sums[j + i] = Units::add_product(sums[j + i], factor, load_as<Vec<Unit>>(step + i * kWidth));
          }
        }
      }
      Real* to = opaque(own.dense.c + r * own.dense.c_row + first);
#pragma GCC unroll 8
      for (int j = 0; j < Vectors; ++j) store(to + j * kWidth, sums[j]);
    }
  }
};

// c[r][k] += sum over j of a[r][j] * b[k][j], but only for the k in row r's mask. b is in panels, as in a
// Product, and `columns` is a multiple of kJointColumns.
template <class Real>
void add_masked_dots(const Real* a, int64_t a_row, const Real* b, int64_t panel_stride,
                     const JointMask* masks, int rows, int columns, Real* c, int64_t c_row) {
  constexpr int kWidth = kLanes<Real>;
  constexpr int kVectors = kJointColumns / kWidth;
  // A vector of dots is reduced at once, so each row's are kept side by side.
  alignas(kLineBytes) Real dots[kJointTile][kMaskBits];
  uint16_t offsets[kJointTile][kMaskBits + kWidth];
  int counts[kJointTile];
  for (int r = 0; r < rows; ++r) {
    int count = 0;
    for (JointMask mask = masks[r]; mask != 0; mask &= mask - 1)
      offsets[r][count++] = static_cast<uint16_t>(__builtin_ctzll(mask) * kPanel<Real>);
    counts[r] = count;
    store_as(offsets[r] + count, Vec<uint16_t, kWidth>{});
    fill(dots[r], count, Real{0});
  }
  for (int first = 0; first < columns; first += kJointColumns) {
    const Real* strip = b + first / kPanel<Real> * panel_stride;
    for (int r = 0; r < rows; ++r) {
      const Real* left = opaque(a + r * a_row + first);
      prefetch_word(left, a_row);
      if (r < kMaskBits)
        prefetch_step(strip, kVectors, panel_stride,
                      kVectors / kPanelVectors * panel_stride + r * kPanel<Real>);
      for (int i = 0; i < counts[r]; i += kWidth) {
        Vec<Real> sums[kWidth] = {};
        const Real* panel = strip;
#pragma GCC unroll 8
        for (int j = 0; j < kVectors; ++j) {
          if (j > 0 && j % kPanelVectors == 0) panel = opaque(panel + panel_stride);
          const Real* column = opaque(panel + j % kPanelVectors * kWidth);
          const Vec<Real> factors = load(left + j * kWidth);
#pragma GCC unroll 16
          for (int lane = 0; lane < kWidth; ++lane)
            sums[lane] = fma(factors, load(column + offsets[r][i + lane]), sums[lane]);
        }
        store(dots[r] + i, load(dots[r] + i) + reduce_each(sums, [](auto x, auto y) { return x + y; }));
      }
    }
  }
  for (int r = 0; r < rows; ++r) {
    for (int i = 0; i < counts[r]; ++i) c[r * c_row + offsets[r][i] / kPanel<Real>] += dots[r][i];
  }
}

}  // namespace rnnt::cpu::RNNT_ISA
