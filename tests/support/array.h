// An array in the target's memory, which a test reads and writes only by copying.
#pragma once

#include <algorithm>
#include <vector>

#include "support/target.h"

namespace test {

template <class T>
class Array {
 public:
  // Starts poisoned: all bits set is NaN, or -1.
  explicit Array(size_t count, bool guard_start = false)
      : count_(count), data_(count > 0 ? static_cast<T*>(target::allocate(bytes(), guard_start)) : nullptr) {
    if (count > 0) target::fill(data_, 0xff, bytes());
  }

  explicit Array(const std::vector<T>& values, bool guard_start = false) : Array(values.size(), guard_start) {
    write(0, values);
  }

  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;

  ~Array() {
    if (data_ != nullptr) target::release(data_, bytes());
  }

  // For the library. On a GPU the test itself cannot follow this pointer.
  T* data() const { return data_; }
  size_t size() const { return count_; }
  size_t bytes() const { return count_ * sizeof(T); }

  std::vector<T> read(size_t first, size_t count) const {
    std::vector<T> values(count);
    if (count > 0) target::copy(values.data(), data_ + first, count * sizeof(T));
    return values;
  }

  void write(size_t first, const std::vector<T>& values) const {
    if (!values.empty()) target::copy(data_ + first, values.data(), values.size() * sizeof(T));
  }

  std::vector<T> values() const { return read(0, count_); }
  T operator[](size_t index) const { return read(index, 1)[0]; }
  void set(size_t index, T value) const { write(index, {value}); }

  bool untouched() const {
    const std::vector<T> all = values();
    const auto* first = reinterpret_cast<const unsigned char*>(all.data());
    return std::all_of(first, first + bytes(), [](unsigned char byte) { return byte == 0xff; });
  }

 private:
  size_t count_;
  T* data_;
};

}  // namespace test
