// How a long call learns that its caller wants it to stop.
#pragma once

#include <atomic>
#include <chrono>
#include <thread>

#include "rnnt.h"

namespace rnnt::threads {

struct CancelCheck {
  rnnt_cancel_check function = nullptr;
  void* context = nullptr;
};

// For the calls that this thread makes from now on.
void set_cancel_check(CancelCheck check);

// The state of one call. Make it on the caller's thread, which alone runs the caller's check.
class Cancellation {
 public:
  static constexpr std::chrono::milliseconds kPeriod{50};

  Cancellation();

  bool is_possible() const { return check_.function != nullptr; }

  // From any thread of the call. It costs about as much as reading the clock.
  bool is_requested() { return is_possible() && poll(); }
  void fail_if_requested();

  // For a loop over frames, which is too tight to read the clock on each.
  bool is_requested_at(int frame) { return frame % 64 == 0 && is_requested(); }

  // Fails if a check has already asked to cancel, and so work may have been left undone. It runs no new
  // check.
  void fail_if_noticed() const;

 private:
  bool poll();

  CancelCheck check_;
  std::thread::id caller_;
  std::chrono::steady_clock::time_point next_check_;
  std::atomic<bool> noticed_{false};
};

}  // namespace rnnt::threads
