// An array in the target's memory.
#pragma once

#include <algorithm>
#include <cstring>
#include <vector>

#include "support/target.h"

namespace test {

template <class T>
class Array {
 public:
  // Starts poisoned: all bits set is NaN, or -1.
  explicit Array(size_t count, bool guard_start = false)
      : count_(count), data_(count > 0 ? static_cast<T*>(target::allocate(bytes(), guard_start)) : nullptr) {
    if (count > 0) std::memset(data_, 0xff, bytes());
  }

  explicit Array(const std::vector<T>& values, bool guard_start = false) : Array(values.size(), guard_start) {
    std::copy(values.begin(), values.end(), data_);
  }

  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;

  ~Array() {
    if (data_ != nullptr) target::release(data_, bytes());
  }

  T* data() const { return data_; }
  size_t size() const { return count_; }
  size_t bytes() const { return count_ * sizeof(T); }
  T& operator[](size_t index) const { return data_[index]; }
  std::vector<T> values() const { return {data_, data_ + count_}; }

  bool untouched() const {
    const auto* first = reinterpret_cast<const unsigned char*>(data_);
    return std::all_of(first, first + bytes(), [](unsigned char byte) { return byte == 0xff; });
  }

 private:
  size_t count_;
  T* data_;
};

}  // namespace test
