#include "os/pages.h"

#ifdef __linux__
#include <sys/mman.h>
#endif

#include <cstdint>

namespace rnnt::os {

void prefer_large_pages([[maybe_unused]] char* memory, [[maybe_unused]] size_t bytes) {
#ifdef __linux__
  const size_t skipped = -reinterpret_cast<uintptr_t>(memory) % kLargePage;
  if (bytes >= skipped + kLargePage)
    madvise(memory + skipped, (bytes - skipped) / kLargePage * kLargePage, MADV_HUGEPAGE);
#endif
}

}  // namespace rnnt::os
