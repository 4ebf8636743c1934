#include "threads/team.h"

#include <atomic>

#include "os/threads.h"
#include "threads/float_mode.h"
#include "threads/helpers.h"
#include "threads/region.h"
#include "threads/settings.h"

namespace rnnt::threads {
namespace {

// The tasks of one stage. Each thread begins with its own share, the same in every stage, so that it finds in
// its cache what it left there. Then it steals from the other shares.
class Shares {
 public:
  Shares(int64_t tasks, int threads) : tasks_(tasks), count_(min(threads, kMostShares)) {
    for (int share = 0; share < count_; ++share)
      shares_[share].next.store(first_of(share), std::memory_order_relaxed);
  }

  // False if other threads had taken every task.
  template <class Run>
  bool take_all(int thread, const Run& run) {
    bool ran_any = false;
    for (int turn = 0; turn < count_; ++turn) {
      const int share = (thread + turn) % count_;
      const int64_t end = first_of(share + 1);
      std::atomic<int64_t>& next = shares_[share].next;
      for (int64_t index = 0; next < end && (index = next++) < end; ran_any = true) run(index);
    }
    return ran_any;
  }

 private:
  static constexpr int kMostShares = 64;

  int64_t first_of(int share) const { return tasks_ * share / count_; }

  struct alignas(64) Share {
    std::atomic<int64_t> next;
  } shares_[kMostShares];
  int64_t tasks_;
  int count_;
};

// Only searches and alignments can be cancelled, and only they run callbacks, which may end their thread.
void run_job(const Job& job) {
  if (job.cancellation != nullptr || !run_in_region(job)) run_with_helpers(job);
}

}  // namespace

// A forked child runs on one thread. Such children, as of a data loader, are usually as many as the cores.
int available_threads(int num_threads) { return os::is_forked_child() ? 1 : threads_allowed(num_threads); }

Team::Team(int num_threads, int64_t work, Cancellation* cancellation)
    : size_(work < (1 << 15) ? 1 : available_threads(num_threads)), cancellation_(cancellation) {}

void Team::run(int64_t count, const void* task, Call call) const {
  const auto run_task = [&](int64_t index, int thread) {
    if (cancellation_ == nullptr || !cancellation_->is_requested()) call(task, index, thread);
  };
  // Inside another job, the cores are already taken.
  if (size_ > 1 && count > 1 && !is_among_helpers() && !is_inside_openmp_region()) {
    Shares shares(count, size_);
    auto work = [&](int thread) {
      const KernelFloatMode mode;
      return shares.take_all(thread, [&](int64_t index) { run_task(index, thread); });
    };
    run_job({[](void* erased, int thread) { return (*static_cast<decltype(work)*>(erased))(thread); }, &work,
             size_, cancellation_});
  } else {
    const KernelFloatMode mode;
    for (int64_t index = 0; index < count; ++index) run_task(index, 0);
  }
  if (cancellation_ != nullptr) cancellation_->fail_if_noticed();
}

// Enough tasks to even out padding and dropped cells, each long enough for the prefetcher. A task of more
// than a huge page also keeps two threads from faulting on the same one.
int64_t Team::rows_per_task(int64_t rows, int64_t row_length) const {
  constexpr int64_t kTasksPerThread = 16;
  constexpr int64_t kFewestElements = 1 << 12;
  constexpr int64_t kMostElements = 1 << 21;
  return clamped(ceil_div(rows, kTasksPerThread * size_), ceil_div(kFewestElements, row_length),
                 ceil_div(kMostElements, row_length));
}

}  // namespace rnnt::threads
