#include <cstring>

#include "rnnt.h"
#include "support/guarded_memory.h"
#include "support/target.h"

namespace test::target {

const char* drop_ins() { return DROP_INS; }
int32_t loc() { return RNNT_CPU; }
void* stream() { return nullptr; }
void* allocate(size_t bytes, bool guard_start) { return allocate_guarded(bytes, guard_start); }
void release(void* array, size_t bytes) { release_guarded(array, bytes); }
void copy(void* to, const void* from, size_t bytes) { std::memcpy(to, from, bytes); }
void fill(void* array, int byte, size_t bytes) { std::memset(array, byte, bytes); }
void finish() {}

}  // namespace test::target
