// Runs the threads of a launch.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

#include "fiber.h"
#include "runner.h"
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

constexpr size_t kMostSharedBytes = 48 << 10;
alignas(16) double rnnt_shared_memory[kMostSharedBytes / sizeof(double)];

namespace runner {

Order order = [] {
  const char* name = std::getenv("RUNNER_ORDER");
  return name != nullptr && std::string(name) == "descending" ? Order::kDescending : Order::kAscending;
}();
Position position;

namespace {

constexpr unsigned kWarp = 32;
constexpr unsigned kMostThreads = 1024;

// Where a thread has stopped.
struct Stop {
  enum Kind { kExchange, kBarrier, kExit, kPartialMask };
  Kind kind;
  int line;

  bool operator!=(const Stop& other) const { return kind != other.kind || line != other.line; }
};

Fiber& fiber(unsigned thread) {
  static Fiber all[kMostThreads];
  return all[thread];
}

const std::function<void()>* kernel;
Stop stops[kMostThreads];
// Lanes that have left one exchange may enter the next before others have read, hence two of each.
uint64_t offered[2][kWarp];
unsigned exchanges;
bool votes;
bool last_votes;

void stop(Stop where) {
  stops[position.thread.x] = where;
  fiber(position.thread.x).suspend();
}

unsigned in_order(unsigned index, unsigned count) {
  return order == Order::kAscending ? index : count - 1 - index;
}

bool stopped_together(unsigned first, unsigned count) {
  for (unsigned thread = first; thread < first + count; ++thread) {
    if (stops[thread] != stops[first] || stops[thread].kind == Stop::kPartialMask) {
      std::fprintf(stderr, "host runner: thread %u stopped at line %d, thread %u at line %d\n", first,
                   stops[first].line, thread, stops[thread].line);
      return false;
    }
  }
  return true;
}

// Up to the next barrier or the end.
bool run_warp(unsigned first) {
  do {
    ++exchanges;
    for (unsigned lane = 0; lane < kWarp; ++lane) {
      position.thread.x = first + in_order(lane, kWarp);
      fiber(position.thread.x).resume();
    }
    if (!stopped_together(first, kWarp)) return false;
  } while (stops[first].kind == Stop::kExchange);
  return true;
}

bool run_block(unsigned threads) {
  for (unsigned thread = 0; thread < threads; ++thread) {
    fiber(thread).restart([] {
      (*kernel)();
      stop({Stop::kExit, 0});
    });
  }
  do {
    last_votes = votes;
    votes = false;
    for (unsigned warp = 0; warp < threads / kWarp; ++warp) {
      if (!run_warp(in_order(warp, threads / kWarp) * kWarp)) return false;
    }
    if (!stopped_together(0, threads)) return false;
  } while (stops[0].kind == Stop::kBarrier);
  return true;
}

bool run_grid(const cudaLaunchConfig_t& config, const std::function<void()>& thread) {
#ifdef __SANITIZE_ADDRESS__
  ASAN_POISON_MEMORY_REGION(rnnt_shared_memory, kMostSharedBytes);
  ASAN_UNPOISON_MEMORY_REGION(rnnt_shared_memory, config.dynamicSmemBytes);
#endif
  kernel = &thread;
  position = {{}, {}, config.blockDim, config.gridDim};
  for (unsigned block = 0; block < config.gridDim.x; ++block) {
    position.block.x = in_order(block, config.gridDim.x);
    std::memset(rnnt_shared_memory, 0xff, config.dynamicSmemBytes);
    if (!run_block(config.blockDim.x)) return false;
  }
  return true;
}

}  // namespace

bool barrier(bool vote, int line) {
  votes |= vote;
  stop({Stop::kBarrier, line});
  return last_votes;
}

uint64_t exchange(unsigned mask, uint64_t value, int source_lane, int line) {
  uint64_t* values = offered[exchanges % 2];
  values[position.thread.x % kWarp] = value;
  stop({mask == ~0U ? Stop::kExchange : Stop::kPartialMask, line});
  return values[source_lane];
}

// Stricter than a GPU: only one dimension, and only whole warps.
cudaError_t launch(const cudaLaunchConfig_t& config, size_t parameter_bytes, std::function<void()> thread) {
  constexpr size_t kMostParameterBytes = 4096;
  const dim3 grid = config.gridDim;
  const dim3 block = config.blockDim;
  if (grid.x == 0 || grid.x > INT32_MAX || block.x == 0 || block.x > kMostThreads || block.x % kWarp != 0 ||
      grid.y * grid.z * block.y * block.z != 1 || config.dynamicSmemBytes > kMostSharedBytes ||
      parameter_bytes > kMostParameterBytes) {
    return cudaErrorInvalidConfiguration;
  }
  return enqueue(config.stream, [config, thread = std::move(thread)] { return run_grid(config, thread); });
}

}  // namespace runner
