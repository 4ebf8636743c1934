// The four element types, and the type in which each does its arithmetic.
#pragma once

#include <type_traits>

#include "core/platform.h"
#include "rnnt.h"

namespace rnnt {

// Bits only: each engine converts with its own instructions.
struct Float16 {
  uint16_t bits;
};
struct BFloat16 {
  uint16_t bits;
};

template <class Storage>
using RealOf = std::conditional_t<std::is_same_v<Storage, double>, double, float>;

RNNT_INLINE int storage_bytes(int dtype) { return dtype == RNNT_FLOAT64 ? 8 : dtype == RNNT_FLOAT32 ? 4 : 2; }

RNNT_INLINE int real_bytes(int dtype) { return dtype == RNNT_FLOAT64 ? 8 : 4; }

// Calls `use` with a value of the element type.
template <class Use>
void with_storage(int dtype, Use use) {
  switch (dtype) {
    case RNNT_FLOAT64: return use(double{});
    case RNNT_FLOAT16: return use(Float16{});
    case RNNT_BFLOAT16: return use(BFloat16{});
    default: return use(float{});
  }
}

// Calls `use` with a value of the arithmetic type.
template <class Use>
void with_real(int dtype, Use use) {
  return dtype == RNNT_FLOAT64 ? use(double{}) : use(float{});
}

}  // namespace rnnt
