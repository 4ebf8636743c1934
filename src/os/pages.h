#pragma once

#include <cstddef>

namespace rnnt::os {

constexpr size_t kLargePage = size_t{2} << 20;

// A hint for untouched memory that will be read often, or at random. Only Linux takes it.
void prefer_large_pages(char* memory, size_t bytes);

}  // namespace rnnt::os
