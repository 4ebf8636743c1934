#include "threads/settings.h"

#ifdef _OPENMP
#include <omp.h>
#endif
#ifdef __linux__
#include <sched.h>
#endif

#include <algorithm>
#include <climits>
#include <thread>

#include "os/threads.h"

namespace rnnt::threads {
namespace {

#if defined(RNNT_NO_THREADS)
int default_threads() { return 1; }
int most_threads() { return 1; }
#elif defined(_OPENMP)
int default_threads() { return omp_get_max_threads(); }
int most_threads() { return omp_get_thread_limit(); }
#else
int setting(const char* variable, int otherwise) {
  const int number = os::number_in_environment(variable);
  return number > 0 ? number : otherwise;
}

// Read once, as OpenMP does.
int default_threads() {
  static const int kCount = setting("OMP_NUM_THREADS", std::max<int>(1, std::thread::hardware_concurrency()));
  return kCount;
}

int most_threads() {
  static const int kCount = setting("OMP_THREAD_LIMIT", INT_MAX);
  return kCount;
}
#endif

}  // namespace

int threads_allowed(int num_threads) {
  return std::min(num_threads > 0 ? num_threads : default_threads(), most_threads());
}

#ifdef _OPENMP
bool has_openmp() { return true; }
bool is_inside_openmp_region() { return omp_get_active_level() >= std::max(1, omp_get_max_active_levels()); }
#else
bool has_openmp() { return false; }
bool is_inside_openmp_region() { return false; }
#endif

void leave_openmp_binding() {
#if defined(_OPENMP) && defined(__linux__)
  if (omp_get_proc_bind() == omp_proc_bind_false) return;
  cpu_set_t allowed;
  CPU_ZERO(&allowed);
  for (int place = 0; place < omp_get_num_places(); ++place) {
    int processors[CPU_SETSIZE];
    const int count = omp_get_place_num_procs(place);
    if (count > CPU_SETSIZE) return;
    omp_get_place_proc_ids(place, processors);
    for (int i = 0; i < count; ++i) CPU_SET(processors[i], &allowed);
  }
  sched_setaffinity(0, sizeof allowed, &allowed);
#endif
}

}  // namespace rnnt::threads
