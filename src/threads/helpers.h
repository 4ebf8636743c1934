// The threads that help one calling thread.
//
// A job is offered, not handed out. The caller starts on it at once, and helpers join it when they get a
// core. Once the caller finds nothing left to take, the offer closes, and the caller waits only for the
// helpers that are inside. So on busy cores a call runs about as it would on one thread. An OpenMP region
// would wait for every thread of its team, spinning on the cores that those threads need.
#pragma once

#include "threads/cancellation.h"

namespace rnnt::threads {

struct Job {
  // Returns when nothing is left to take. The caller is thread 0, and no two threads share a number.
  void (*work)(void* context, int thread);
  void* context;
  int threads;                 // the most, the caller included; fewer if the system has no more
  Cancellation* cancellation;  // optional; it is polled while the caller waits
};

// A job that is started from inside another gets no helpers.
void run_with_helpers(const Job& job);

}  // namespace rnnt::threads
