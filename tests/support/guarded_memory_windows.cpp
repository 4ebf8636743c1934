#include <windows.h>

#include <cstdint>
#include <new>

#include "support/guarded_memory.h"

namespace test {

constexpr size_t kPage = 4096;

void* allocate_guarded(size_t bytes, bool guard_start) {
  const size_t usable = (bytes + kPage - 1) / kPage * kPage;
  void* reserved = VirtualAlloc(nullptr, usable + 2 * kPage, MEM_RESERVE, PAGE_NOACCESS);
  if (reserved == nullptr) throw std::bad_alloc();
  char* start = static_cast<char*>(reserved) + kPage;
  if (usable > 0 && VirtualAlloc(start, usable, MEM_COMMIT, PAGE_READWRITE) == nullptr)
    throw std::bad_alloc();
  return guard_start ? start : start + usable - bytes;
}

void release_guarded(void* array, size_t /*bytes*/) {
  VirtualFree(static_cast<char*>(array) - reinterpret_cast<uintptr_t>(array) % kPage - kPage, 0, MEM_RELEASE);
}

}  // namespace test
