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

RNNT_DEVICE bool is_vector_aligned(const void* pointer) {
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

  RNNT_DEVICE static Vector load_unaligned(const Storage* from) {
    Vector vector;
#pragma unroll
    for (int i = 0; i < kSize; ++i) vector.element[i] = from[i];
    return vector;
  }

  RNNT_DEVICE void store(Storage* aligned) const {
    *reinterpret_cast<uint4*>(aligned) = bit_cast<uint4>(*this);
  }
};

// A row as aligned vectors, with the few elements before and after them as its edge.
template <class Storage>
struct RowParts {
  static constexpr int kSize = Vector<Storage>::kSize;
  int head;
  int vectors;
  int edge;

  RNNT_DEVICE RowParts(const Storage* row, int count)
      : head(lesser(count, static_cast<int>((0 - reinterpret_cast<uintptr_t>(row)) % kVectorBytes /
                                            sizeof(Storage)))),
        vectors((count - head) / kSize),
        edge(count - vectors * kSize) {}

  RNNT_DEVICE int vector_start(int vector) const { return head + vector * kSize; }
  RNNT_DEVICE int edge_element(int i) const { return i < head ? i : i + vectors * kSize; }
};

}  // namespace rnnt::gpu
