// The layers of a transducer's decoder.
#include "cpu/kernels/activations.h"
#include "cpu/kernels/entry_points.h"
#include "cpu/kernels/simd_storage.h"

namespace rnnt::cpu::RNNT_ISA {
namespace {

constexpr int kFloats = kLanes<float>;

template <class Weight>
RNNT_INLINE Floats load_weights(const Weight* from) {
  if constexpr (std::is_same_v<Weight, float>) {
    return load(from);
  } else {
    using Integers = Vec<int32_t>;
#if RNNT_VECTOR_BYTES == 64
    const auto wide = bit_cast<Integers>(sizeof(Weight) == 1 ? _mm512_cvtepi8_epi32(load_as<__m128i>(from))
                                                             : _mm512_cvtepi16_epi32(load_as<__m256i>(from)));
#elif RNNT_VECTOR_BYTES == 32
    const auto wide = bit_cast<Integers>(sizeof(Weight) == 1 ? _mm256_cvtepi8_epi32(_mm_loadu_si64(from))
                                                             : _mm256_cvtepi16_epi32(load_as<__m128i>(from)));
#elif defined(__x86_64__)
    // SSE2 cannot extend a sign: fill each lane with copies of its weight, and shift all but one out.
    __m128i copies = sizeof(Weight) == 1 ? _mm_cvtsi32_si128(load_as<int32_t>(from)) : _mm_loadu_si64(from);
    if (sizeof(Weight) == 1) copies = _mm_unpacklo_epi8(copies, copies);
    const Integers wide = bit_cast<Integers>(_mm_unpacklo_epi16(copies, copies)) >> (32 - 8 * sizeof(Weight));
#else
    const auto wide = bit_cast<Integers>(vmovl_s16(
        sizeof(Weight) == 1 ? vget_low_s16(vmovl_s8(vreinterpret_s8_s32(vdup_n_s32(load_as<int32_t>(from)))))
                            : load_as<int16x4_t>(from)));
#endif
    return __builtin_convertvector(wide, Floats);
  }
}

// Columns [first, first + Vectors * kFloats) of a panel, with all their sums in registers.
template <class Weight, int Rows, int Vectors>
RNNT_INLINE void multiply_strip(const DensePanel& panel, const DenseTile& tile, int first, float* sums) {
  constexpr int kPerLine = kLineBytes / sizeof(Weight);
  const Weight* weights = static_cast<const Weight*>(panel.weights) + first;
  Floats totals[Rows][Vectors] = {};
  for (int i = 0; i < tile.count; ++i) {
    // The hardware prefetcher cannot foresee which inputs are skipped. Later strips find the panel in the
    // cache.
    const Weight* ahead = weights + int64_t{tile.inputs[i + kDenseLookAhead]} * kPanelColumns;
    if (first == 0) {
#pragma GCC unroll 4
      for (int column = 0; column < kPanelColumns; column += kPerLine) __builtin_prefetch(ahead + column);
    } else {
      __builtin_prefetch(ahead);
    }
    const Weight* own = weights + int64_t{tile.inputs[i]} * kPanelColumns;
#pragma GCC unroll 8
    for (int v = 0; v < Vectors; ++v) {
      const Floats weight = load_weights(own + v * kFloats);
#pragma GCC unroll 6
      for (int r = 0; r < Rows; ++r)
        totals[r][v] = fma(splat(tile.values[i * Rows + r]), weight, totals[r][v]);
    }
  }
#pragma GCC unroll 8
  for (int v = 0; v < Vectors; ++v) {
    const int column = first + v * kFloats;
#pragma GCC unroll 6
    for (int r = 0; r < Rows; ++r) {
      store(sums + r * kPanelColumns + column,
            fma(totals[r][v], load(panel.scales + column), load(panel.biases + column)));
    }
  }
}

template <class Weight, int Rows = kDenseRows>
void multiply(const DensePanel& panel, const DenseTile& tile, float* sums) {
  if constexpr (Rows > 1) {
    if (tile.rows < Rows) return multiply<Weight, Rows - 1>(panel, tile, sums);
  }
  // As many accumulators as there are registers: AVX-512 has 32 of them, and the others are taken to have 16.
  constexpr int kVectors = kFloats == 16 ? 4 : Rows == 1 ? 8 : Rows <= 3 ? 4 : 2;
  multiply_strip<Weight, Rows, kVectors>(panel, tile, 0, sums);
  for (int first = kVectors * kFloats; first < kPanelColumns; first += kVectors * kFloats) {
    multiply_strip<Weight, Rows, kVectors>(panel, tile, first, sums);
  }
}

RNNT_INLINE Floats sigmoid(Floats x) { return activate(RNNT_ACTIVATION_SIGMOID, x).value; }

}  // namespace

void dense_product(const DensePanel& panel, const DenseTile& tile, float* sums) {
  if (panel.bits == 8) return multiply<int8_t>(panel, tile, sums);
  if (panel.bits == 16) return multiply<int16_t>(panel, tile, sums);
  multiply<float>(panel, tile, sums);
}

void lstm_units(const float* gates, const float* cells, float* next_cells, float* hidden) {
  for (int unit = 0; unit < kLstmUnits; unit += kFloats) {
    const auto gate = [&](int index) { return load(gates + index * kLstmUnits + unit); };
    const Floats cell = fma(sigmoid(gate(1)), load(cells + unit), sigmoid(gate(0)) * tanh(gate(2)));
    store(next_cells + unit, cell);
    store(hidden + unit, sigmoid(gate(3)) * tanh(cell));
  }
}

void join_rows(const float* frame, const float* prediction, int count, int activation, float* to) {
  for (int i = 0; i < count; i += kFloats) {
    const Floats sum = load_some(frame + i, count - i) + load_some(prediction + i, count - i);
    store_some(to + i, activate(activation, sum).value, count - i);
  }
}

bool row_as_floats(const void* row, int dtype, int64_t count, float* to) {
  with_storage(dtype, [&](auto storage) {
    using Storage = decltype(storage);
    const auto* from = static_cast<const Storage*>(row);
    if constexpr (std::is_same_v<Storage, double>) {
      for (int64_t i = 0; i < count; ++i) to[i] = static_cast<float>(from[i]);
    } else {
      for (int64_t i = 0; i < count; i += kFloats) {
        const auto rest = static_cast<int>(min<int64_t>(count - i, kFloats));
        store_some(to + i, load_some(from + i, rest), rest);
      }
    }
  });
  Floats defects{};
  for (int64_t i = 0; i < count; i += kFloats) {
    defects += load_some(to + i, static_cast<int>(min<int64_t>(count - i, kFloats))) * 0.0F;
  }
  return sum_of_lanes(defects)[0] == 0;
}

}  // namespace rnnt::cpu::RNNT_ISA
