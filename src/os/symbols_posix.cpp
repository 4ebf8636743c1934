#include <dlfcn.h>

#include "os/symbols.h"

namespace rnnt::os {

void* global_symbol(const char* name) { return dlsym(RTLD_DEFAULT, name); }

void* symbol_beside(const void* known, const char* name) {
  Dl_info found;
  void* library = dladdr(known, &found) != 0 ? dlopen(found.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  return library != nullptr ? dlsym(library, name) : nullptr;
}

}  // namespace rnnt::os
