// The other back end: threads of our own, which help one calling thread.
//
// A job is offered, not handed out. The caller starts on it at once, and helpers join it when they get a
// core. Once the caller finds nothing left to take, the offer closes, and the caller waits only for the
// helpers that are inside. So on busy cores a call runs about as it would on one thread.
#pragma once

#include "threads/job.h"

namespace rnnt::threads {

void run_with_helpers(const Job& job);

// Whether this thread is inside such a job, as a callback is.
bool is_among_helpers();

}  // namespace rnnt::threads
