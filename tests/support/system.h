// What the tests need of the operating system.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace test {

// A function of a shared library, whose `path` lacks the system's suffix. Null if either is missing.
void* find_function(const std::string& path, const char* name);

// The memory that the process has allocated and not freed.
int64_t heap_bytes();

// Each ends the thread that calls it. Only Linux then unwinds its stack.
std::vector<void (*)()> ways_to_end_a_thread();

}  // namespace test
