#include "threads/region.h"

#include <algorithm>
#include <mutex>
#include <vector>

#include "os/threads.h"
#include "threads/openmp.h"

namespace rnnt::threads {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

// A region waits for every thread of its team, even for one that has no core and will find no task. So it
// crawls when each core has a process of its own. Time lost in that way is paid for, many times over, by time
// without regions.
class Crowding {
 public:
  bool forbids_regions(Clock::time_point now) const { return paid_at_ > now + kCredit; }

  void note_loss(Clock::duration lost, Clock::time_point now) {
    constexpr milliseconds kSlowestWakeUp{1};
    constexpr int kPrice = 64;
    if (lost > kSlowestWakeUp)
      forbid_until(std::min(std::max(paid_at_, now) + kPrice * lost, now + kMostDebt));
  }

  void forbid_until(Clock::time_point time) { paid_at_ = time; }

 private:
  // A few late threads are no crowd, and neither is a process that was stopped for a while.
  static constexpr milliseconds kCredit{500};
  static constexpr milliseconds kMostDebt{2000};

  Clock::time_point paid_at_;
};

// Each calling thread has a team of its own.
thread_local Crowding crowding;
thread_local int size_of_team = 1;  // in our last region

// The runtime ends the process if it cannot start a thread, so we try first. We cannot see the program itself
// shrink the team, which then grows back untried.
bool can_start_threads(int count) {
  const os::Uncancellable uncancellable;
  std::vector<std::thread> threads;
  std::mutex all_started;
  {
    const std::lock_guard starting(all_started);
    try {
      while (static_cast<int>(threads.size()) < count)
        threads.emplace_back([&] { const std::lock_guard waiting(all_started); });
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the count tells
    }
  }
  for (std::thread& thread : threads) thread.join();
  return static_cast<int>(threads.size()) == count;
}

// With libgomp, a forked child waits for ever for the team that it has inherited, in anyone's next region.
void dismiss_team() {
  constexpr int kSoftPause = 1;
  if (size_of_team > 1) openmp()->pause_resource_all(kSoftPause);
  size_of_team = 1;
}

bool allows_regions(const OpenMp& runtime) {
  static const bool kAllows =
      // The parent's team might be the one that the runtime waits for.
      !os::was_forked_before_loading() &&
      // Such stacks might be too small for the kernels, or too large for can_start_threads to speak for.
      os::number_in_environment("OMP_STACKSIZE") == 0 && os::number_in_environment("GOMP_STACKSIZE") == 0 &&
      runtime.pause_resource_all != nullptr && os::call_before_fork(dismiss_team);
  return kAllows;
}

struct Region {
  const Job& job;
  const OpenMp& runtime;
  Clock::time_point caller_began;
  std::atomic<Clock::time_point> last_task_ended;

  void take_part() {
    const int thread = runtime.get_thread_num();
    if (thread == 0) caller_began = Clock::now();
    if (!job.work(job.context, thread) && thread != 0) return;
    const Clock::time_point now = Clock::now();
    Clock::time_point last = last_task_ended;
    while (last < now && !last_task_ended.compare_exchange_weak(last, now)) continue;
  }
};

}  // namespace

bool run_in_region(const Job& job) {
  const OpenMp* runtime = openmp();
  if (runtime == nullptr || job.threads > runtime->get_max_threads() || !allows_regions(*runtime))
    return false;
  // A nested region has no team waiting, and would start its threads anew.
  if (runtime->get_level() > 0 || crowding.forbids_regions(Clock::now())) return false;
  if (job.threads > size_of_team && !can_start_threads(job.threads - size_of_team)) {
    crowding.forbid_until(Clock::now() + kRetryAfterRefusal);
    return false;
  }
  size_of_team = job.threads;

  const Clock::time_point began = Clock::now();
  Region region{job, *runtime, began, began};
  runtime->parallel([](void* erased) { static_cast<Region*>(erased)->take_part(); }, &region, job.threads, 0);
  const Clock::time_point ended = Clock::now();
  crowding.note_loss((region.caller_began - began) + (ended - region.last_task_ended.load()), ended);
  return true;
}

}  // namespace rnnt::threads
