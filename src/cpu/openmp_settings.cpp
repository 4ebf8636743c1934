#include "cpu/openmp_settings.h"

#ifdef _OPENMP
#include <omp.h>
#include <sched.h>

#include <algorithm>
#endif

namespace rnnt::cpu {

#ifdef _OPENMP
bool has_openmp() { return true; }

int threads_allowed(int num_threads) {
  return std::min(num_threads > 0 ? num_threads : omp_get_max_threads(), omp_get_thread_limit());
}

bool is_inside_openmp_region() { return omp_get_active_level() >= std::max(1, omp_get_max_active_levels()); }

void leave_openmp_binding() {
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
}
#else
bool has_openmp() { return false; }
int threads_allowed(int /*num_threads*/) { return 1; }
bool is_inside_openmp_region() { return false; }
void leave_openmp_binding() {}
#endif

}  // namespace rnnt::cpu
