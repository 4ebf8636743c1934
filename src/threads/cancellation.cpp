#include "threads/cancellation.h"

#include "core/failure.h"

namespace rnnt::threads {
namespace {

thread_local CancelCheck check_of_thread;

}  // namespace

void set_cancel_check(CancelCheck check) { check_of_thread = check; }

Cancellation::Cancellation() : check_(check_of_thread), caller_(std::this_thread::get_id()) {
  if (is_possible()) next_check_ = std::chrono::steady_clock::now() + kPeriod;
}

bool Cancellation::poll() {
  if (!noticed_ && std::this_thread::get_id() == caller_ && std::chrono::steady_clock::now() >= next_check_) {
    noticed_ = check_.function(check_.context) != 0;
    next_check_ = std::chrono::steady_clock::now() + kPeriod;
  }
  return noticed_;
}

void Cancellation::fail_if_requested() {
  if (is_requested()) fail_if_noticed();
}

void Cancellation::fail_if_noticed() const {
  if (noticed_) fail(RNNT_CANCELLED, "the call was cancelled");
}

}  // namespace rnnt::threads
