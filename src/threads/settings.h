// What the process has told OpenMP, which both back ends honour. Without a runtime, this reads
// OMP_NUM_THREADS and OMP_THREAD_LIMIT itself. Nothing here changes a setting.
#pragma once

namespace rnnt::threads {

// What a request for `num_threads` gets; 0 asks for the default. 1 in a build without threads.
int threads_allowed(int num_threads);

// Inside a parallel region the caller's other threads already occupy the cores.
bool is_inside_openmp_region();

// OMP_PROC_BIND ties the main thread to one core, which a new thread inherits. This frees the calling
// thread to use all of OpenMP's places.
void leave_openmp_binding();

}  // namespace rnnt::threads
