// Only float64 additions and comparisons, so every kernel set finds the same path.
#include "cpu/kernels/entry_points.h"
#include "cpu/kernels/simd_storage.h"

namespace rnnt::cpu::RNNT_ISA {
namespace {

constexpr int kWidth = kLanes<double>;

template <int... I>
RNNT_INLINE Doubles look_up(const double* table, const int32_t* indices,
                            std::integer_sequence<int, I...> /*lanes*/) {
  return Doubles{table[indices[I]]...};
}

// Goes from the top lane down, so that each lane reads the label below before that is overwritten.
template <class LookUp>
RNNT_INLINE void advance(const ViterbiFrame frame, int begin, int end, uint8_t* choices,
                         LookUp label_scores) {
  const double blank_score = frame.scores[frame.blank];
  for (int i = end - kWidth; i >= begin; i -= kWidth) {
    const Doubles blank = load(frame.blanks + i);
    const Doubles label = load(frame.labels + i);
    const Doubles below = load(frame.labels + i - 1);
    const Doubles skipping = below + load(frame.skip_bias + i);
    const Doubles near = max(blank, label);
    store(frame.blanks + i, max(below, blank) + blank_score);
    store(frame.labels + i, max(skipping, near) + label_scores(frame.classes + i));
    if (choices != nullptr) {
      const auto choice = ((below > blank) & int64_t{kBlankFromLabel}) |
                          ((blank > label) & int64_t{kLabelFromBlank}) |
                          ((skipping > near) & int64_t{kLabelFromLabel});
      store_as(choices + (i - begin), __builtin_convertvector(choice, Vec<uint8_t, kWidth>));
    }
  }
}

}  // namespace

void viterbi_advance(const ViterbiFrame& frame, int begin, int end, uint8_t* choices) {
  const double* table = frame.scores;
#if RNNT_VECTOR_BYTES == 64
  if (frame.class_count <= kSmallTable) {
    Doubles parts[kSmallTable / kWidth];
    for (int p = 0; p < kSmallTable / kWidth; ++p) parts[p] = load(table + p * kWidth);
    return advance(frame, begin, end, choices, [=](const int32_t* classes) {
      const __m512i index = _mm512_cvtepi32_epi64(load_as<__m256i>(classes));
      const auto pair = [&](int p) -> Doubles {
        return _mm512_permutex2var_pd(parts[p], index, parts[p + 1]);
      };
      const auto lanes = bit_cast<Vec<int64_t>>(index);
      return lanes < 16 ? pair(0) : lanes < 32 ? pair(2) : pair(4);
    });
  }
#endif
  advance(frame, begin, end, choices, [=](const int32_t* classes) {
    return look_up(table, classes, std::make_integer_sequence<int, kWidth>{});
  });
}

}  // namespace rnnt::cpu::RNNT_ISA
