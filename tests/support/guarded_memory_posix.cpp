#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <new>

#include "support/guarded_memory.h"

namespace test {
namespace {

size_t page() { return sysconf(_SC_PAGESIZE); }
size_t whole_pages(size_t bytes) { return (bytes + page() - 1) / page() * page(); }
char* first_page(void* array) {
  return static_cast<char*>(array) - reinterpret_cast<uintptr_t>(array) % page();
}

}  // namespace

void* allocate_guarded(size_t bytes, bool guard_start) {
  const size_t usable = whole_pages(bytes);
  void* mapping = mmap(nullptr, usable + 2 * page(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  char* start = static_cast<char*>(mapping) + page();
  mprotect(start, usable, PROT_READ | PROT_WRITE);
#ifdef __linux__
  madvise(start, usable, MADV_HUGEPAGE);
#endif
  return guard_start ? start : start + usable - bytes;
}

void release_guarded(void* array, size_t bytes) {
  munmap(first_page(array) - page(), whole_pages(bytes) + 2 * page());
}

}  // namespace test
