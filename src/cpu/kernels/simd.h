// The vector layer. Kernels are compiled once per instruction set, with RNNT_ISA as their namespace.
#pragma once

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#include <type_traits>
#include <utility>

#include "core/platform.h"

#if defined(__AVX512F__)
#define RNNT_VECTOR_BYTES 64
#elif defined(__AVX2__)
#define RNNT_VECTOR_BYTES 32
#else
#define RNNT_VECTOR_BYTES 16
#endif

// Makes a function one body, lambdas and all, so that its vectors stay in registers.
#ifdef RNNT_SANITIZE
#define RNNT_FLAT
#else
#define RNNT_FLAT __attribute__((noinline, flatten))
#endif

namespace rnnt::cpu::RNNT_ISA {

constexpr int kLineBytes = 64;

template <class T, int N>
struct VectorType {
  typedef T Type __attribute__((vector_size(N * sizeof(T))));  // NOLINT(modernize-use-using): GCC needs it
};

template <class T>
constexpr int kLanes = RNNT_VECTOR_BYTES / sizeof(T);

template <class T, int N = kLanes<T>>
using Vec = typename VectorType<T, N>::Type;

using Floats = Vec<float>;
using Doubles = Vec<double>;
using Words = Vec<uint32_t>;

template <class V>
using ElementOf = std::decay_t<decltype(V{}[0])>;

template <class V>
constexpr int kLanesOf = sizeof(V) / sizeof(ElementOf<V>);

template <class T>
RNNT_INLINE Vec<T> splat(T value) {
  return value - Vec<T>{};
}

template <class V>
RNNT_INLINE V load_as(const void* from) {
  V vector;
  __builtin_memcpy(&vector, from, sizeof vector);
  return vector;
}

template <class V>
RNNT_INLINE void store_as(void* to, V vector) {
  __builtin_memcpy(to, &vector, sizeof vector);
}

// Lanes [First, First + Count) of the concatenation of a and b.
template <int First, class V, int... I>
RNNT_INLINE auto slice(V a, V b, std::integer_sequence<int, I...> /*lanes*/) {
  return __builtin_shufflevector(a, b, (First + I)...);
}

template <int First, int Count, class V>
RNNT_INLINE auto slice(V a, V b) {
  return slice<First>(a, b, std::make_integer_sequence<int, Count>{});
}

template <class T, int... I>
RNNT_INLINE Vec<T> iota(std::integer_sequence<int, I...> /*lanes*/) {
  return Vec<T>{static_cast<T>(I)...};
}

// 0, 1, 2, ...
template <class T>
RNNT_INLINE Vec<T> iota() {
  return iota<T>(std::make_integer_sequence<int, kLanes<T>>{});
}

// These return b if either is NaN, as x86 does. They hide rnnt::max and rnnt::min, which return a.
template <class V>
RNNT_INLINE constexpr V max(V a, V b) {
  return a > b ? a : b;
}

template <class V>
RNNT_INLINE constexpr V min(V a, V b) {
  return a < b ? a : b;
}

#if defined(__x86_64__)
// GCC does not reliably find these instructions in the expressions above.
#if RNNT_VECTOR_BYTES == 64
#define RNNT_X86(operation) _mm512_##operation
#elif RNNT_VECTOR_BYTES == 32
#define RNNT_X86(operation) _mm256_##operation
#else
#define RNNT_X86(operation) _mm_##operation
#endif
RNNT_INLINE Floats max(Floats a, Floats b) { return RNNT_X86(max_ps)(a, b); }
RNNT_INLINE Floats min(Floats a, Floats b) { return RNNT_X86(min_ps)(a, b); }
RNNT_INLINE Doubles max(Doubles a, Doubles b) { return RNNT_X86(max_pd)(a, b); }
RNNT_INLINE Doubles min(Doubles a, Doubles b) { return RNNT_X86(min_pd)(a, b); }
#endif

// a * b + c. Spelled out, with contraction off, so that every copy of a loop rounds alike.
#if defined(__FMA__)
RNNT_INLINE Floats fma(Floats a, Floats b, Floats c) { return RNNT_X86(fmadd_ps)(a, b, c); }
RNNT_INLINE Doubles fma(Doubles a, Doubles b, Doubles c) { return RNNT_X86(fmadd_pd)(a, b, c); }
#elif defined(__aarch64__)
RNNT_INLINE Floats fma(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
RNNT_INLINE Doubles fma(Doubles a, Doubles b, Doubles c) { return vfmaq_f64(c, a, b); }
#else
RNNT_INLINE Floats fma(Floats a, Floats b, Floats c) { return a * b + c; }
RNNT_INLINE Doubles fma(Doubles a, Doubles b, Doubles c) { return a * b + c; }
#endif

template <int Distance, class V, int... I>
RNNT_INLINE V swap_lanes(V v, std::integer_sequence<int, I...> /*lanes*/) {
  return __builtin_shufflevector(v, v, (I ^ Distance)...);
}

// Reduces all lanes in a fixed order, and leaves the result in each.
template <class V, class Combine, int Distance = kLanesOf<V> / 2>
RNNT_INLINE V reduce_lanes(V v, Combine combine) {
  v = combine(v, swap_lanes<Distance>(v, std::make_integer_sequence<int, kLanesOf<V>>{}));
  if constexpr (Distance > 1) return reduce_lanes<V, Combine, Distance / 2>(v, combine);
  return v;
}

template <class V>
RNNT_INLINE V max_of_lanes(V v) {
  return reduce_lanes(v, [](V a, V b) { return max(a, b); });
}

template <class V>
RNNT_INLINE V sum_of_lanes(V v) {
  return reduce_lanes(v, [](V a, V b) { return a + b; });
}

// The even or the odd lanes of two vectors, in one instruction of any set: with Within, inside each 16-byte
// block, and otherwise of whole blocks.
template <int Parity, bool Within, class V, int... I>
RNNT_INLINE V alternate_by_block(V a, V b, std::integer_sequence<int, I...> /*lanes*/) {
  constexpr int kBlock = 16 / sizeof(ElementOf<V>);
  if constexpr (Within) {
    return __builtin_shufflevector(
        a, b,
        ((I % kBlock < kBlock / 2 ? 0 : kLanesOf<V>)+I / kBlock * kBlock + (2 * I + Parity) % kBlock)...);
  } else {
    return __builtin_shufflevector(a, b, ((I / kBlock * 2 + Parity) * kBlock + I % kBlock)...);
  }
}

// The even or the odd lanes of two vectors.
template <int Parity, class V, int... I>
RNNT_INLINE V alternate_lanes(V a, V b, [[maybe_unused]] std::integer_sequence<int, I...> lanes) {
#if RNNT_VECTOR_BYTES == 32
  // GCC would take two slow permutations and a blend.
  return bit_cast<V>(
      _mm256_permute4x64_pd(bit_cast<Doubles>(alternate_by_block<Parity, true>(a, b, lanes)), 0xd8));
#else
  return __builtin_shufflevector(a, b, (2 * I + Parity)...);
#endif
}

// Pairs of a lane of each vector, from lane First on.
template <int First, class V, int... I>
RNNT_INLINE V interleave(V a, V b, std::integer_sequence<int, I...> /*lanes*/) {
  return __builtin_shufflevector(a, b, (First + I / 2 + I % 2 * kLanesOf<V>)...);
}

// Lane i of the result reduces all lanes of vectors[i], in the same order for each i. That takes
// three operations a vector, where reducing each alone takes eight.
template <class V, class Combine, int Count = kLanesOf<V>>
RNNT_INLINE V reduce_each(const V* vectors, Combine combine) {
  if constexpr (Count == 1) {
    return vectors[0];
  } else {
    constexpr std::make_integer_sequence<int, kLanesOf<V>> kEachLane{};
    constexpr bool kWithin = Count * sizeof(ElementOf<V>) <= 16;
    const V low = reduce_each<V, Combine, Count / 2>(vectors, combine);
    const V high = reduce_each<V, Combine, Count / 2>(vectors + Count / 2, combine);
    return combine(alternate_by_block<0, kWithin>(low, high, kEachLane),
                   alternate_by_block<1, kWithin>(low, high, kEachLane));
  }
}

// De-interleaves each group of vectors that are Stride apart, in as many passes as transpose the group.
template <bool Within, int Group, int Stride, class V, int Count>
RNNT_INLINE void transpose_groups(V (&square)[Count]) {
  constexpr std::make_integer_sequence<int, Count> kEachLane{};
#pragma GCC unroll 2
  for (int pass = 1; pass < Group; pass *= 2) {
    V dealt[Count];
#pragma GCC unroll 16
    for (int i = 0; i < Count; ++i) {
      const int member = i / Stride % Group;
      const V* pair = square + i + (2 * member % Group - member) * Stride;
      dealt[i] = member < Group / 2 ? alternate_by_block<0, Within>(pair[0], pair[Stride], kEachLane)
                                    : alternate_by_block<1, Within>(pair[0], pair[Stride], kEachLane);
    }
#pragma GCC unroll 16
    for (int i = 0; i < Count; ++i) square[i] = dealt[i];
  }
}

// Transposes a square of lanes: first inside each 16-byte block, and then the blocks.
template <class V, int Count>
RNNT_INLINE void transpose(V (&square)[Count]) {
  static_assert(Count == kLanesOf<V>);
  constexpr int kBlock = 16 / sizeof(ElementOf<V>);
  transpose_groups<true, kBlock, 1>(square);
  transpose_groups<false, Count / kBlock, kBlock>(square);
}

// A non-temporal store, which saves reading the line first. `to` is aligned to the vector.
template <class V>
RNNT_INLINE void stream_as(void* to, V vector) {
#if defined(__x86_64__)
  if constexpr (sizeof(V) == 8) {
    _mm_stream_si64(static_cast<long long*>(to), bit_cast<long long>(vector));
  } else if constexpr (sizeof(V) == 16) {
    _mm_stream_si128(static_cast<__m128i*>(to), bit_cast<__m128i>(vector));
#if RNNT_VECTOR_BYTES >= 32
  } else if constexpr (sizeof(V) == 32) {
    _mm256_stream_si256(static_cast<__m256i*>(to), bit_cast<__m256i>(vector));
#endif
#if RNNT_VECTOR_BYTES == 64
  } else {
    _mm512_stream_si512(static_cast<__m512i*>(to), bit_cast<__m512i>(vector));
#endif
  }
#else
  store_as(to, vector);
#endif
}

// Orders streamed stores before whatever tells another thread that they are done.
RNNT_INLINE void finish_streaming() {
#if defined(__x86_64__)
  _mm_sfence();
#endif
}

}  // namespace rnnt::cpu::RNNT_ISA
