// The element types from their definitions, independent of the library's conversions.
#pragma once

#include <cstddef>
#include <cstdint>

#include "rnnt.h"
#include "support/array.h"

namespace test {

size_t element_bytes(int dtype);
int real_dtype(int dtype);

// The gap between 1 and the next value.
double epsilon(int dtype);

// To nearest, ties to even.
double round_to(int dtype, double value);

double read_element(int dtype, const void* array, int64_t index);
void write_element(int dtype, void* array, int64_t index, double value);

// An array whose element type is known only at run time.
class Elements {
 public:
  Elements(int dtype, size_t count, bool guard_start = false)
      : dtype_(dtype), bytes_(count * element_bytes(dtype), guard_start) {}
  Elements(int dtype, const std::vector<double>& values, bool guard_start = false)
      : Elements(dtype, values.size(), guard_start) {
    write(0, values);
  }

  char* data(int64_t index = 0) const { return bytes_.data() + index * element_bytes(dtype_); }
  int64_t size() const { return static_cast<int64_t>(bytes_.size() / element_bytes(dtype_)); }
  bool untouched() const { return bytes_.untouched(); }
  std::vector<double> values() const { return read(0, size()); }
  double operator[](int64_t index) const { return read(index, 1)[0]; }
  void set(int64_t index, double value) const { write(index, {value}); }
  std::vector<double> read(int64_t first, int64_t count) const;
  void write(int64_t first, const std::vector<double>& values) const;

 private:
  int dtype_;
  Array<char> bytes_;
};

}  // namespace test
