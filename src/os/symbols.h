// Functions of libraries that the process has already loaded. Windows has no use for these.
#pragma once

namespace rnnt::os {

// The symbol that a newly loaded library would be bound to, or null.
void* global_symbol(const char* name);

// The symbol of the library that holds `known`, or null. That library then stays loaded.
void* symbol_beside(const void* known, const char* name);

}  // namespace rnnt::os
