// What the tests need of the operating system. guarded_memory.h is also for the host runner.
#pragma once

#include <cstdint>
#include <string>

namespace test {

// A function of a shared library, whose `path` lacks the system's suffix. Null if either is missing.
void* find_function(const std::string& path, const char* name);

// The memory that the process has allocated and not freed.
int64_t heap_bytes();

// As pthread_exit. Only Linux unwinds the stack.
[[noreturn]] void end_this_thread();

}  // namespace test
