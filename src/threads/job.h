// One stage's work, as either back end takes it.
#pragma once

#include "threads/cancellation.h"

namespace rnnt::threads {

// How long a back end leaves the system alone after it has refused a thread.
constexpr std::chrono::minutes kRetryAfterRefusal{1};

struct Job {
  // Returns when no task is left to take, and says whether it ran any. The caller is thread 0, and no two
  // threads share a number.
  bool (*work)(void* context, int thread);
  void* context;
  int threads;                 // the most, the caller included; fewer if the system has no more
  Cancellation* cancellation;  // optional; it is polled while the caller waits
};

}  // namespace rnnt::threads
