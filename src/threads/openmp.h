// The process's OpenMP runtime.
//
// A build with OpenMP is linked with one. A Linux wheel is not, since it would have to carry a second runtime
// beside PyTorch's: it uses the one that the process has loaded, as soon as there is one.
#pragma once

namespace rnnt::threads {

// Each function but the first is OpenMP's of that name, after "omp_".
struct OpenMp {
  // Runs body(context) on each thread of a region, as GOMP_parallel does. `flags` must be 0.
  void (*parallel)(void (*body)(void* context), void* context, unsigned threads, unsigned flags);
  int (*get_thread_num)();
  int (*get_max_threads)();
  int (*get_thread_limit)();
  int (*get_level)();
  int (*get_active_level)();
  int (*get_max_active_levels)();
  int (*get_num_places)();
  int (*get_place_num_procs)(int place);
  void (*get_place_proc_ids)(int place, int* processors);
  int (*pause_resource_all)(int kind);  // null before OpenMP 5.0
};

// Null if there is none.
const OpenMp* openmp();

}  // namespace rnnt::threads
