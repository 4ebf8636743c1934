// A bump allocator over the caller's memory. The same code measures a size and hands out the arrays, so the
// two cannot disagree.
#pragma once

#include <cinttypes>

#include "core/failure.h"
#include "core/platform.h"

namespace rnnt {

// Far above any memory, and far enough below 2^63 that a few such sizes can be added unchecked.
constexpr int64_t kMaxSize = int64_t{1} << 58;

inline int64_t checked_product(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product) || product > kMaxSize || product < -kMaxSize) {
    fail(RNNT_INVALID_ARGUMENT, "shape is too large: %" PRId64 " x %" PRId64 " overflows a size", a, b);
  }
  return product;
}

class Carver {
 public:
  // Saved state: 8-byte words, laid out alike at any address. A null base only measures.
  static Carver for_saved(void* base) { return {base, 8, 0}; }

  // Scratch: any address, carved into whole cache lines so that threads share none.
  static Carver for_scratch(void* base) {
    const size_t skip = -reinterpret_cast<uintptr_t>(base) % kLine;
    return {base != nullptr ? static_cast<char*>(base) + skip : nullptr, kLine, kLine};
  }

  void* take(int64_t count, int64_t element_bytes) {
    char* const start = base_ != nullptr ? base_ + used_ : nullptr;
    used_ = checked_product(ceil_div(used_ + checked_product(count, element_bytes), unit_), unit_);
    return start;
  }

  template <class T>
  T* take(int64_t count) {
    return static_cast<T*>(take(count, sizeof(T)));
  }

  size_t bytes() const { return used_ + slack_; }
  bool is_unused() const { return used_ == 0; }

 private:
  static constexpr int64_t kLine = 64;

  Carver(void* base, int64_t unit, int64_t slack)
      : base_(static_cast<char*>(base)), unit_(unit), slack_(slack) {}

  char* base_;
  int64_t unit_;
  int64_t slack_;
  int64_t used_ = 0;
};

}  // namespace rnnt
