#include "threads/helpers.h"

#include <climits>
#include <condition_variable>
#include <cstdlib>
#include <exception>
#include <mutex>
#include <new>
#include <vector>

#include "os/threads.h"
#include "threads/settings.h"

namespace rnnt::threads {
namespace {

using std::chrono::microseconds;

// Runs when a scope ends, also because its thread was cancelled or called pthread_exit in a callback.
template <class Action>
class AtExit {
 public:
  explicit AtExit(Action action) : action_(action) {}
  AtExit(const AtExit&) = delete;
  AtExit& operator=(const AtExit&) = delete;
  ~AtExit() { action_(); }

 private:
  Action action_;
};

// Spins for a while, since waking a thread takes longer than many stages do. It yields the core to any thread
// that wants it. False if the time ran out.
template <class Condition>
bool spin_until(const Condition& condition) {
  constexpr microseconds kLongest{1000};
  const auto end = std::chrono::steady_clock::now() + kLongest;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > end) return false;
    std::this_thread::yield();
  }
  return true;
}

thread_local bool is_inside_a_job = false;

// A library that was loaded late allocates its thread-local data at first use, and glibc ends the process if
// that fails. C++'s runtime first needs its own to throw std::bad_alloc. So a helper takes both at once, from
// memory that it has just seen.
bool claim_thread_local_data() {
  constexpr size_t kAmple = 1 << 16;
  void* volatile trial = std::malloc(kAmple);
  if (trial == nullptr) return false;
  std::free(trial);
  is_inside_a_job = true;
  [[maybe_unused]] const volatile int uncaught = std::uncaught_exceptions();
  return true;
}

class Helpers final : public os::ThreadWatcher {
 public:
  Helpers() { os::keep_library_loaded(); }
  Helpers(const Helpers&) = delete;
  Helpers& operator=(const Helpers&) = delete;
  ~Helpers() { stop_all(); }

  void on_thread_end() override {
    // Threads do not survive fork, so a child must not touch the helpers that it inherits.
    if (os::is_forked_child()) return;
    // If a callback has ended the thread without unwinding it, a job is still open on its stack. So the wait
    // for its helpers cannot be left to the clean-up. Under Wine it hangs if a callback also ends a helper at
    // that moment.
    end_job();
    os::clean_up_after_thread([](void* helpers) { delete static_cast<Helpers*>(helpers); }, this);
  }

  void run(const Job& job) {
    start(job.threads - 1);
    job_ = &job;
    wanted_ = job.threads;
    state_ = (state_ / kNextJob + 1) * kNextJob + kOpen;
    if (sleepers_ > 0) notify(job_offered_);

    // The job lives on the caller's stack, so nothing may leave here before the helpers have.
    const AtExit finish([&] { end_job(); });
    job.work(job.context, 0);
    state_ &= ~kOpen;
    while (!wait_for_helpers()) {
      if (job.cancellation != nullptr) job.cancellation->is_requested();
    }
  }

 private:
  // state_ holds the job's number, whether it may be joined, and how many helpers are inside.
  static constexpr uint64_t kOpen = 1 << 16;
  static constexpr uint64_t kNextJob = 2 * kOpen;
  static uint64_t inside(uint64_t state) { return state % kOpen; }

  void notify(std::condition_variable& condition) {
    // With the lock, no thread can be between its check and its sleep.
    { const std::lock_guard lock(mutex_); }
    condition.notify_all();
  }

  void start(int count) {
    if (has_lost_one_) stop_all();
    if (count > most_ && std::chrono::steady_clock::now() < next_try_) count = most_;
    while (static_cast<int>(threads_.size()) < count) {
      if (!start_one()) {
        // The process is out of threads or of address space, and needs some for itself.
        count = most_ = static_cast<int>(threads_.size()) / 2;
        next_try_ = std::chrono::steady_clock::now() + kRetryAfterRefusal;
        stop_all();
      }
    }
  }

  bool start_one() {
    arrival_ = kAwaited;
    try {
      threads_.emplace_back(&Helpers::serve, this, static_cast<int>(threads_.size()) + 1);
    } catch (const std::exception&) {
      return false;
    }
    // Meanwhile none of our threads may take the memory that the new one has found.
    const os::Uncancellable uncancellable;
    std::unique_lock lock(mutex_);
    helpers_left_.wait(lock, [&] { return arrival_ != kAwaited; });
    return arrival_ == kReady;
  }

  void stop_all() {
    const os::Uncancellable uncancellable;
    stopping_ = true;
    notify(job_offered_);
    for (std::thread& thread : threads_) thread.join();
    threads_.clear();
    stopping_ = has_lost_one_ = false;
  }

  void end_job() {
    state_ &= ~kOpen;
    while (!wait_for_helpers()) continue;
  }

  // False if some are still inside after a while.
  bool wait_for_helpers() {
    const auto have_left = [&] { return inside(state_) == 0; };
    if (have_left() || spin_until(have_left)) return true;
    // Cancelled in this wait, the caller would leave its helpers in a job that is gone.
    const os::Uncancellable uncancellable;
    std::unique_lock lock(mutex_);
    caller_sleeps_ = true;
    const bool left = helpers_left_.wait_for(lock, Cancellation::kPeriod, have_left);
    caller_sleeps_ = false;
    return left;
  }

  void serve(int thread) {
    const bool is_ready = claim_thread_local_data();
    arrival_ = is_ready ? kReady : kOutOfMemory;
    notify(helpers_left_);
    if (!is_ready) return;
    leave_openmp_binding();
    for (uint64_t last_job = 0; !stopping_;) {
      const auto has_news = [&] { return stopping_ || (state_ / kNextJob != last_job && thread < wanted_); };
      if (!spin_until(has_news)) {
        std::unique_lock lock(mutex_);
        ++sleepers_;
        job_offered_.wait(lock, has_news);
        --sleepers_;
      }
      uint64_t state = state_;
      while ((state & kOpen) != 0 && !state_.compare_exchange_weak(state, state + 1)) continue;
      last_job = state / kNextJob;
      if ((state & kOpen) != 0) help(thread);
    }
  }

  // A helper's time inside a job. If a callback ends the thread, Linux unwinds its stack, but macOS and
  // Windows only tell its watcher.
  class Visit final : public os::ThreadWatcher {
   public:
    explicit Visit(Helpers& helpers) : helpers_(helpers) { os::watch_this_thread(this); }
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;
    ~Visit() {
      os::watch_this_thread(nullptr);
      leave();
    }

    void on_thread_end() override { leave(); }
    void finish() { has_finished_ = true; }

   private:
    void leave() {
      if (!has_finished_) helpers_.has_lost_one_ = true;
      if (inside(--helpers_.state_) == 0 && helpers_.caller_sleeps_) helpers_.notify(helpers_.helpers_left_);
    }

    Helpers& helpers_;
    bool has_finished_ = false;
  };

  void help(int thread) {
    Visit visit(*this);
    if (thread < job_->threads) job_->work(job_->context, thread);
    visit.finish();
  }

  enum Arrival { kAwaited, kReady, kOutOfMemory };

  std::vector<std::thread> threads_;
  std::atomic<Arrival> arrival_{kReady};  // of the newest
  int most_ = INT_MAX;                    // after the system has refused a thread, and until the next try
  std::chrono::steady_clock::time_point next_try_;
  const Job* job_ = nullptr;  // read by the helpers that have joined it
  std::atomic<uint64_t> state_{0};
  std::atomic<int> wanted_{0};
  std::atomic<int> sleepers_{0};
  std::atomic<bool> caller_sleeps_{false};
  std::atomic<bool> stopping_{false};
  std::atomic<bool> has_lost_one_{false};
  std::mutex mutex_;
  std::condition_variable job_offered_;
  std::condition_variable helpers_left_;
};

// The calling thread's helpers, which stop when it ends. Null if the system has no resources for them.
Helpers* helpers_of_this_thread() {
  if (os::ThreadWatcher* known = os::watcher_of_this_thread()) return static_cast<Helpers*>(known);
  auto* made = new (std::nothrow) Helpers;
  if (os::watch_this_thread(made)) return made;
  delete made;
  return nullptr;
}

}  // namespace

void run_with_helpers(const Job& job) {
  Helpers* helpers = helpers_of_this_thread();
  if (helpers == nullptr) {
    job.work(job.context, 0);
    return;
  }
  is_inside_a_job = true;
  const AtExit leave([] { is_inside_a_job = false; });
  helpers->run(job);
}

bool is_among_helpers() { return is_inside_a_job; }

}  // namespace rnnt::threads
