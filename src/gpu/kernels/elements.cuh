// Loads and stores of the four element types, singly and sixteen bytes at a time.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "core/storage.h"
#include "gpu/kernels/block.cuh"

namespace rnnt::gpu {

constexpr int kVectorBytes = 16;

RNNT_DEVICE float decode(float value) { return value; }
RNNT_DEVICE double decode(double value) { return value; }
RNNT_DEVICE float decode(Float16 value) { return __half2float(__half_raw{value.bits}); }
RNNT_DEVICE float decode(BFloat16 value) { return bit_cast<float>(uint32_t{value.bits} << 16); }

template <class Storage>
RNNT_DEVICE Storage encode(RealOf<Storage> value) {
  if constexpr (std::is_same_v<Storage, Float16>) {
    return {static_cast<__half_raw>(__float2half_rn(value)).x};
  } else if constexpr (std::is_same_v<Storage, BFloat16>) {
    return {static_cast<__nv_bfloat16_raw>(__float2bfloat16_rn(value)).x};
  } else {
    return value;
  }
}

// Two neighbouring elements of a half type.
template <class Storage>
RNNT_DEVICE uint32_t encode_pair(float first, float second) {
  if constexpr (std::is_same_v<Storage, Float16>) {
    return bit_cast<uint32_t>(static_cast<__half2_raw>(__floats2half2_rn(first, second)));
  } else {
    return bit_cast<uint32_t>(static_cast<__nv_bfloat162_raw>(__floats2bfloat162_rn(first, second)));
  }
}

// Otherwise the compiler works out a row's address from the kernel's argument again at every use.
template <class T>
RNNT_DEVICE T* held_in_registers(T* global) {
#ifdef __CUDA_ARCH__
  size_t address = __cvta_generic_to_global(global);
  asm("" : "+l"(address));
  return static_cast<T*>(__cvta_global_to_generic(address));
#else
  return global;
#endif
}

RNNT_INLINE bool is_vector_aligned(const void* pointer) {
  return reinterpret_cast<uintptr_t>(pointer) % kVectorBytes == 0;
}

template <class Storage>
struct alignas(kVectorBytes) Vector {
  static constexpr int kSize = kVectorBytes / sizeof(Storage);
  Storage element[kSize];

  RNNT_DEVICE static uint4 load_bits(const Storage* aligned) {
    return *reinterpret_cast<const uint4*>(aligned);
  }
  RNNT_DEVICE static Vector load(const Storage* aligned) { return bit_cast<Vector>(load_bits(aligned)); }

  RNNT_DEVICE static uint4 load_unaligned_bits(const Storage* from) {
    Vector vector;
#pragma unroll
    for (int i = 0; i < kSize; ++i) vector.element[i] = from[i];
    return bit_cast<uint4>(vector);
  }

  // Spelled out, because the compiler splits some plain assignments into four stores.
  RNNT_DEVICE static void store_bits(Storage* aligned, uint4 bits) {
#ifdef __CUDA_ARCH__
    asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(__cvta_generic_to_global(aligned)),
                 "r"(bits.x), "r"(bits.y), "r"(bits.z), "r"(bits.w)
                 : "memory");
#else
    *reinterpret_cast<uint4*>(aligned) = bits;
#endif
  }

  RNNT_DEVICE void store(Storage* aligned) const { store_bits(aligned, bit_cast<uint4>(*this)); }
};

// Element i of a vector's raw bits. A bfloat16 takes one shift or mask of its word.
template <class Storage>
RNNT_DEVICE RealOf<Storage> element_of(const uint4& bits, int i) {
  if constexpr (std::is_same_v<Storage, BFloat16>) {
    const uint32_t word = bit_cast<Vector<uint32_t>>(bits).element[i / 2];
    return bit_cast<float>(i % 2 == 0 ? word << 16 : word & 0xffff0000U);
  } else {
    return decode(bit_cast<Vector<Storage>>(bits).element[i]);
  }
}

// The raw bits of a vector. Half types are rounded two to an instruction.
template <class Storage>
RNNT_DEVICE uint4 encode_vector(const RealOf<Storage> (&values)[Vector<Storage>::kSize]) {
  if constexpr (sizeof(Storage) == 2) {
    const auto pair = [&](int i) { return encode_pair<Storage>(values[i], values[i + 1]); };
    return {pair(0), pair(2), pair(4), pair(6)};
  } else {
    Vector<Storage> vector;
#pragma unroll
    for (int i = 0; i < vector.kSize; ++i) vector.element[i] = values[i];
    return bit_cast<uint4>(vector);
  }
}

// A row as aligned vectors, with the few elements before and after them as its edge.
template <class Storage>
struct RowParts {
  static constexpr int kSize = Vector<Storage>::kSize;
  int head;
  int vectors;
  int edge;

  RNNT_DEVICE RowParts(const Storage* row, int count)
      : head(min(count,
                 static_cast<int>((0 - reinterpret_cast<uintptr_t>(row)) % kVectorBytes / sizeof(Storage)))),
        vectors((count - head) / kSize),
        edge(count - vectors * kSize) {}

  RNNT_DEVICE int vector_start(int vector) const { return head + vector * kSize; }
  RNNT_DEVICE int edge_element(int i) const { return i < head ? i : i + vectors * kSize; }
};

}  // namespace rnnt::gpu
