// Operators of the table, and tensors to give them.
#pragma once

#include <algorithm>
#include <memory>

#include "rnnt_ops.h"
#include "support/problem.h"

namespace test {

using Op = std::unique_ptr<rnnt_op, decltype(&rnnt_op_destroy)>;

// Null if the table refuses.
inline Op create_op(const char* name, const std::vector<const char*>& keys = {},
                    const std::vector<const char*>& values = {}) {
  rnnt_op* op = nullptr;
  rnnt_op_create(name, keys.data(), values.data(), static_cast<int32_t>(keys.size()), &op);
  return {op, rnnt_op_destroy};
}

// In C order, on the target.
struct Tensor : rnnt_tensor {
  int64_t extents[RNNT_MAX_RANK] = {};

  Tensor(void* data, uint8_t code, const std::vector<int64_t>& sizes, uint8_t bits = 32)
      : rnnt_tensor{data,    on_gpu() ? RNNT_DEVICE_CUDA : RNNT_DEVICE_CPU,
                    0,       static_cast<int32_t>(sizes.size()),
                    code,    bits,
                    1,       extents,
                    nullptr, 0} {
    std::copy(sizes.begin(), sizes.end(), extents);
  }
  Tensor(const Tensor&) = delete;
};

}  // namespace test
