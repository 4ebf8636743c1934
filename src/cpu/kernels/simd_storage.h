// Loads and stores of the four element types, as vectors of their arithmetic type.
#pragma once

#include "core/storage.h"
#include "cpu/kernels/simd.h"

namespace rnnt::cpu::RNNT_ISA {

using Halves = Vec<uint16_t, kLanes<float>>;

template <class Storage>
using VecOf = Vec<RealOf<Storage>>;

// A vector's worth of elements as they lie in memory.
template <class Storage>
using Encoded = std::conditional_t<sizeof(Storage) == 2, Halves, VecOf<Storage>>;

RNNT_INLINE Words zero_extend(Halves halves) {
#if RNNT_VECTOR_BYTES == 64
  return bit_cast<Words>(_mm512_cvtepu16_epi32(bit_cast<__m256i>(halves)));
#elif RNNT_VECTOR_BYTES == 32
  return bit_cast<Words>(_mm256_cvtepu16_epi32(bit_cast<__m128i>(halves)));
#else
  return __builtin_convertvector(halves, Words);
#endif
}

RNNT_INLINE Floats decode_float16(Halves halves) {
#if RNNT_VECTOR_BYTES == 64
  return _mm512_cvtph_ps(bit_cast<__m256i>(halves));
#elif RNNT_VECTOR_BYTES == 32
  return _mm256_cvtph_ps(bit_cast<__m128i>(halves));
#elif defined(__aarch64__)
  return vcvt_f32_f16(bit_cast<float16x4_t>(halves));
#else
  const Words bits = zero_extend(halves);
  const Words magnitude = bits & 0x7fffU;
  const Words normal = (magnitude << 13) + (112U << 23);
  const Floats tiny = __builtin_convertvector(bit_cast<Vec<int32_t>>(magnitude), Floats) * 0x1p-24F;
  const Words finite = magnitude < 0x400U ? bit_cast<Words>(tiny) : normal;
  return bit_cast<Floats>((magnitude < 0x7c00U ? finite : normal | 0x7f800000U) | (bits & 0x8000U) << 16);
#endif
}

RNNT_INLINE Halves encode_float16(Floats values) {
#if RNNT_VECTOR_BYTES >= 32
  return bit_cast<Halves>(RNNT_X86(cvtps_ph)(values, _MM_FROUND_TO_NEAREST_INT));
#elif defined(__aarch64__)
  return bit_cast<Halves>(vcvt_f16_f32(values));
#else
  const auto bits = bit_cast<Words>(values);
  const Words magnitude = bits & 0x7fffffffU;
  const Words normal = (magnitude - (112U << 23) + 0xfffU + (magnitude >> 13 & 1U)) >> 13;
  // The last place of 0.5 is float16's smallest step, so the addition rounds a subnormal.
  const Words tiny = bit_cast<Words>(bit_cast<Floats>(magnitude) + 0.5F) & 0xffffU;
  const Words finite = magnitude < (113U << 23) ? tiny : min(normal, splat(0x7c00U));
  const Words rounded = magnitude > 0x7f800000U ? splat(0x7e00U) : finite;
  return __builtin_convertvector(rounded | (bits >> 16 & 0x8000U), Halves);
#endif
}

RNNT_INLINE Halves encode_bfloat16(Floats values) {
  const auto bits = bit_cast<Words>(values);
  const Words rounded = (bits + 0x7fffU + (bits >> 16 & 1U)) >> 16;
  // Rounding could carry a NaN's payload into its sign.
  const Words words = values == values ? rounded : splat(0x7fc0U);  // NOLINT(misc-redundant-expression)
  return __builtin_convertvector(words, Halves);
}

template <class Storage>
RNNT_INLINE VecOf<Storage> decode(Encoded<Storage> encoded) {
  if constexpr (std::is_same_v<Storage, Float16>) {
    return decode_float16(encoded);
  } else if constexpr (std::is_same_v<Storage, BFloat16>) {
    return bit_cast<Floats>(zero_extend(encoded) << 16);
  } else {
    return encoded;
  }
}

template <class Storage>
RNNT_INLINE Encoded<Storage> encode(VecOf<Storage> values) {
  if constexpr (std::is_same_v<Storage, Float16>) {
    return encode_float16(values);
  } else if constexpr (std::is_same_v<Storage, BFloat16>) {
    return encode_bfloat16(values);
  } else {
    return values;
  }
}

template <class Storage>
RNNT_INLINE VecOf<Storage> load(const Storage* from) {
  return decode<Storage>(load_as<Encoded<Storage>>(from));
}

template <class Storage>
RNNT_INLINE void store(Storage* to, VecOf<Storage> values) {
  store_as(to, encode<Storage>(values));
}

template <class Storage>
RNNT_INLINE RealOf<Storage> load_one(const Storage* from) {
  if constexpr (std::is_same_v<Storage, Float16>) {
    return decode_float16(Halves{from->bits})[0];
  } else if constexpr (std::is_same_v<Storage, BFloat16>) {
    return bit_cast<float>(uint32_t{from->bits} << 16);
  } else {
    return *from;
  }
}

// Copies fewer than twice `Piece` elements, in pieces of powers of two.
template <int Piece, class Storage>
RNNT_INLINE void copy_few(const Storage* from, int count, Storage* to) {
  const int done = count & Piece;
  if (done != 0) __builtin_memcpy(to, from, Piece * sizeof(Storage));
  if constexpr (Piece > 1) copy_few<Piece / 2>(from + done, count, to + done);
}

// Touches only `count` elements, at most a vector; the other lanes are 0.
template <class Storage>
RNNT_INLINE VecOf<Storage> load_first(const Storage* from, int count) {
#if RNNT_VECTOR_BYTES == 64
  const uint32_t mask = (1U << count) - 1;
  if constexpr (sizeof(Storage) == 2) {
    return decode<Storage>(bit_cast<Halves>(_mm256_maskz_loadu_epi16(mask, from)));
  } else if constexpr (sizeof(Storage) == 4) {
    return _mm512_maskz_loadu_ps(mask, from);
  } else {
    return _mm512_maskz_loadu_pd(mask, from);
  }
#else
#if RNNT_VECTOR_BYTES == 32
  if constexpr (sizeof(Storage) >= 4) {
    const auto mask = bit_cast<__m256i>(iota<int32_t>() < count * static_cast<int>(sizeof(Storage) / 4));
    return bit_cast<VecOf<Storage>>(_mm256_maskload_ps(reinterpret_cast<const float*>(from), mask));
  }
#endif
  Storage elements[kLanes<RealOf<Storage>>] = {};
  if (count == kLanes<RealOf<Storage>>) return load(from);
  copy_few<kLanes<RealOf<Storage>> / 2>(from, count, elements);
  return load(elements);
#endif
}

template <class Storage>
RNNT_INLINE void store_first(Storage* to, VecOf<Storage> values, int count) {
#if RNNT_VECTOR_BYTES == 64
  const uint32_t mask = (1U << count) - 1;
  if constexpr (sizeof(Storage) == 2) {
    _mm256_mask_storeu_epi16(to, mask, bit_cast<__m256i>(encode<Storage>(values)));
  } else if constexpr (sizeof(Storage) == 4) {
    _mm512_mask_storeu_ps(to, mask, values);
  } else {
    _mm512_mask_storeu_pd(to, mask, values);
  }
#else
  if (count == kLanes<RealOf<Storage>>) return store(to, values);
  // AVX2 has a masked store too, but it is slower than this on AMD's processors.
  Storage elements[kLanes<RealOf<Storage>>];
  store(elements, values);
  copy_few<kLanes<RealOf<Storage>> / 2>(elements, count, to);
#endif
}

// For the vectors of a row, of which only the last may be short.
template <class Storage>
RNNT_INLINE VecOf<Storage> load_some(const Storage* from, int count) {
  return count >= kLanes<RealOf<Storage>> ? load(from) : load_first(from, count);
}

template <class Storage>
RNNT_INLINE void store_some(Storage* to, VecOf<Storage> values, int count) {
  return count >= kLanes<RealOf<Storage>> ? store(to, values) : store_first(to, values, count);
}

}  // namespace rnnt::cpu::RNNT_ISA
