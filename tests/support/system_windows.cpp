#include <malloc.h>
#include <windows.h>

#include <filesystem>

#include "support/system.h"

namespace test {

int64_t heap_bytes() {
  int64_t bytes = 0;
  for (_HEAPINFO block{}; _heapwalk(&block) == _HEAPOK;) {
    if (block._useflag == _USEDENTRY) bytes += static_cast<int64_t>(block._size);
  }
  return bytes;
}

void* find_function(const std::string& path, const char* name) {
  HMODULE library = LoadLibraryW(std::filesystem::u8path(path + ".dll").make_preferred().c_str());
  return library == nullptr ? nullptr : reinterpret_cast<void*>(GetProcAddress(library, name));
}

std::vector<void (*)()> ways_to_end_a_thread() {
  return {[] { ExitThread(0); }};
}

}  // namespace test
