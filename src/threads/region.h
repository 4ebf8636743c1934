// The usual back end: a job as an OpenMP region, on the team that the process already has.
//
// After any parallel operation, such as PyTorch's, that team's threads spin for some milliseconds. Other
// threads would have to fight them for the cores.
#pragma once

#include "threads/job.h"

namespace rnnt::threads {

// False, with nothing run, if a region would be unsafe or slow. The job must run no callback: nothing may
// unwind through a region.
bool run_in_region(const Job& job);

}  // namespace rnnt::threads
