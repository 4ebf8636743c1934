#include "cpu/team.h"

#include <pthread.h>

#include <atomic>
#ifdef _OPENMP
#include <omp.h>
#endif

#include "cpu/float_mode.h"

namespace rnnt::cpu {
namespace {

// libgomp's threads do not survive fork, and a child that asks for them waits for ever.
std::atomic<bool> forked{false};
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { forked = true; });

}  // namespace

#ifdef _OPENMP
bool has_openmp() { return true; }

int available_threads(int num_threads) {
  if (forked) return 1;
  return num_threads > 0 ? num_threads : omp_get_max_threads();
}
#else
bool has_openmp() { return false; }

int available_threads(int /*num_threads*/) { return 1; }
#endif

// All threads or one: libgomp ends and restarts threads whenever the size of a team changes.
Team::Team(int num_threads, int64_t work) : size_(work < (1 << 15) ? 1 : available_threads(num_threads)) {}

void Team::run(int64_t count, const void* task, Call call) const {
#ifdef _OPENMP
  if (size_ > 1 && count > 1) {
    // Each thread begins with its own share, the same in every stage, so that it finds in its cache
    // what it left there. Then it helps with the others.
    constexpr int kMostShares = 64;
    struct alignas(64) Share {
      std::atomic<int64_t> next;
    } shares[kMostShares];
    const int share_count = lesser(size_, kMostShares);
    const auto first_of = [&](int share) { return count * share / share_count; };
    for (int share = 0; share < share_count; ++share) shares[share].next = first_of(share);
#pragma omp parallel num_threads(size_)
    {
      const KernelFloatMode mode;
      const int thread = omp_get_thread_num();
      for (int turn = 0; turn < share_count; ++turn) {
        const int share = (thread + turn) % share_count;
        const int64_t end = first_of(share + 1);
        std::atomic<int64_t>& next = shares[share].next;
        for (int64_t index = 0; next < end && (index = next++) < end;) call(task, index, thread);
      }
    }
    return;
  }
#endif
  const KernelFloatMode mode;
  for (int64_t index = 0; index < count; ++index) call(task, index, 0);
}

// Enough tasks to even out padding and dropped cells, each long enough to stream. A task of more
// than a huge page also keeps two threads from faulting on the same one.
int64_t Team::rows_per_task(int64_t rows, int64_t row_length) const {
  constexpr int64_t kTasksPerThread = 16;
  constexpr int64_t kFewestElements = 1 << 12;
  constexpr int64_t kMostElements = 1 << 21;
  return clamped(ceil_div(rows, kTasksPerThread * size_), ceil_div(kFewestElements, row_length),
                 ceil_div(kMostElements, row_length));
}

}  // namespace rnnt::cpu
