#include "api/arguments.h"

#include <algorithm>
#include <cfloat>
#include <iterator>

#include "cpu/engine.h"
#include "gpu/engine.h"

namespace rnnt::api {

void read_sized(const char* name, const void* given, void* known, size_t known_bytes) {
  constexpr uint32_t kLargestStruct = 4096;
  require_array(name, given, 1, alignof(uint32_t));
  uint32_t bytes = 0;
  std::memcpy(&bytes, given, sizeof bytes);
  // No struct is as small as a pointer, whose size is an easy slip that would hide every field.
  if (bytes <= sizeof(void*) || bytes % 8 != 0 || bytes > kLargestStruct) {
    fail(RNNT_INVALID_ARGUMENT, "%s.struct_size is %u; set it to the size of the struct", name, bytes);
  }
  const auto* begin = static_cast<const char*>(given);
  const char* known_end = begin + std::min<size_t>(bytes, known_bytes);
  const char* unknown = std::find_if(known_end, begin + bytes, [](char byte) { return byte != 0; });
  if (unknown != begin + bytes) {
    fail(RNNT_UNSUPPORTED, "%s sets a field at byte %td, which this version of librnnt does not know", name,
         unknown - begin);
  }
  std::memcpy(known, begin, known_end - begin);
}

void require_range(const char* name, int64_t value, int64_t low, int64_t high) {
  if (value < low || value > high) {
    fail(RNNT_INVALID_ARGUMENT, "%s is %" PRId64 "; it must be in [%" PRId64 ", %" PRId64 "]", name, value,
         low, high);
  }
}

void require_real_range(const char* name, double value, double low, double high) {
  if (!(value >= low && value <= high)) {
    fail(RNNT_INVALID_ARGUMENT, "%s is %g; it must be in [%g, %g]", name, value, low, high);
  }
}

void require_array(const char* name, const void* array, int64_t count, size_t element_bytes) {
  if (array == nullptr && count > 0) fail(RNNT_INVALID_ARGUMENT, "%s is NULL", name);
  if (reinterpret_cast<uintptr_t>(array) % element_bytes != 0) {
    fail(RNNT_INVALID_ARGUMENT, "%s is %p, which is not aligned to %zu bytes", name, array, element_bytes);
  }
}

void require_buffer(const char* name, const void* buffer, size_t bytes, size_t needed, size_t alignment) {
  if (bytes < needed)
    fail(RNNT_BUFFER_TOO_SMALL, "%s_bytes is %zu; this call needs %zu", name, bytes, needed);
  require_array(name, buffer, static_cast<int64_t>(needed), alignment);
}

rnnt_options read_options(const rnnt_options* given) {
  constexpr int kMostThreads = 1024;
  const rnnt_options options = read_struct("options", given);
  require_range("loc", options.loc, RNNT_CPU, RNNT_GPU);
  require_range("num_threads", options.num_threads, 0, kMostThreads);
  require_range("input_kind", options.input_kind, RNNT_LOGITS, RNNT_ARC_SCORES);
  require_range("gradient_mode", options.gradient_mode, RNNT_OVERWRITE, RNNT_ACCUMULATE);
  require_range("zero_infinity", options.zero_infinity, 0, 1);
  require_range("max_kernels", options.max_kernels, RNNT_KERNELS_BEST, RNNT_KERNELS_AVX512_BF16);
  require_range("lattice", options.lattice, 0, std::size(kLatticeKinds) - 1);
  const LatticeKind& kind = kind_of(options);
  if (!kind.has_durations() && (options.duration_count != 0 || options.sigma != 0))
    fail(RNNT_UNSUPPORTED, "duration_count and sigma are only for TDT and multi-blank");
  require_range("duration_count", options.duration_count, kind.fewest_durations, RNNT_MAX_DURATIONS);
  require_real_range("sigma", options.sigma, 0, FLT_MAX);
  require_real_range("clamp", options.clamp, 0, kInfinity);
  require_real_range("fastemit_lambda", options.fastemit_lambda, 0, FLT_MAX);
  require_real_range("delay_penalty", options.delay_penalty, 0, FLT_MAX);
  if (options.occupancy_floor != RNNT_NO_FLOOR) {
    require_real_range("occupancy_floor", options.occupancy_floor, 0, 1);
  }
  return options;
}

void check_durations(const rnnt_options& options, int64_t longest) {
  for (int i = 0; i < options.duration_count; ++i) {
    const int duration = options.durations[i];
    require_range("a duration", duration, kind_of(options).shortest_duration, longest);
    if (std::count(options.durations, options.durations + i, duration) > 0)
      fail(RNNT_INVALID_ARGUMENT, "durations holds %d twice", duration);
  }
  if (options.duration_count == 1 && options.durations[0] == 0)
    fail(RNNT_INVALID_ARGUMENT, "durations holds only 0, but a blank needs one above 0");
}

const Engine& engine_for(const rnnt_options& options) {
  static constexpr cpu::CpuEngine kCpu{};
  return options.loc == RNNT_GPU ? gpu::engine() : kCpu;
}

}  // namespace rnnt::api
