// Checks of single arguments. Each failure names the argument and its value.
#pragma once

#include <cstring>

#include "core/engine.h"

namespace rnnt::api {

// Keeps T + U, and twice U, inside an int.
constexpr int64_t kMaxExtent = 1 << 29;

// Copies the caller's struct, from the header of any release, over `known`, which is zeroed.
void read_sized(const char* name, const void* given, void* known, size_t known_bytes);

template <class Struct>
Struct read_struct(const char* name, const Struct* given) {
  Struct known{};
  read_sized(name, given, &known, sizeof known);
  return known;
}

// Fills as much of the caller's struct as both sides know.
template <class Struct>
void write_struct(const char* name, Struct known, Struct* given) {
  known.struct_size = read_struct(name, given).struct_size;
  std::memcpy(given, &known, min<size_t>(known.struct_size, sizeof known));
}

void require_range(const char* name, int64_t value, int64_t low, int64_t high);
void require_real_range(const char* name, double value, double low, double high);

// Null only if `count` is 0, and aligned to its elements.
void require_array(const char* name, const void* array, int64_t count, size_t element_bytes);

template <class T>
void require_array(const char* name, const T* array, int64_t count) {
  require_array(name, array, count, alignof(T));
}

void require_buffer(const char* name, const void* buffer, size_t bytes, size_t needed, size_t alignment);

rnnt_options read_options(const rnnt_options* given);
void check_durations(const rnnt_options& options, int64_t longest);
const Engine& engine_for(const rnnt_options& options);

[[noreturn]] inline void refuse_gpu_alignment() {
  fail(RNNT_UNSUPPORTED, "loc is RNNT_GPU, but alignment runs only on the CPU");
}

inline const LatticeKind& kind_of(const rnnt_options& options) { return kLatticeKinds[options.lattice]; }

inline Placement placement_of(const rnnt_options& options) {
  return {options.stream, options.num_threads, options.max_kernels};
}

}  // namespace rnnt::api
