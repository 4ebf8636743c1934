#include <dlfcn.h>
#include <pthread.h>
#ifdef __APPLE__
#include <malloc/malloc.h>
#else
#include <malloc.h>
#endif

#include "support/system.h"

namespace test {

#ifdef __APPLE__
constexpr const char* kLibrarySuffix = ".dylib";

int64_t heap_bytes() { return static_cast<int64_t>(mstats().bytes_used); }
#else
constexpr const char* kLibrarySuffix = ".so";

int64_t heap_bytes() {
  const auto heap = mallinfo2();
  return static_cast<int64_t>(heap.uordblks + heap.hblkhd);
}
#endif

void* find_function(const std::string& path, const char* name) {
  void* library = dlopen((path + kLibrarySuffix).c_str(), RTLD_NOW | RTLD_LOCAL);
  return library == nullptr ? nullptr : dlsym(library, name);
}

std::vector<void (*)()> ways_to_end_a_thread() {
  const auto cancel = [] {
    pthread_cancel(pthread_self());
    pthread_testcancel();
  };
  return {[] { pthread_exit(nullptr); }, cancel};
}

}  // namespace test
