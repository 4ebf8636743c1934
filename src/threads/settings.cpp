#include "threads/settings.h"

#ifdef __linux__
#include <sched.h>
#endif

#include <algorithm>
#include <climits>

#include "os/cpu_quota.h"
#include "os/threads.h"
#include "threads/openmp.h"

namespace rnnt::threads {
namespace {

[[maybe_unused]] int setting(const char* variable, int otherwise) {
  const int number = os::number_in_environment(variable);
  return number > 0 ? number : otherwise;
}

}  // namespace

int threads_allowed([[maybe_unused]] int num_threads) {
#ifdef RNNT_NO_THREADS
  return 1;
#else
  // Read once, as OpenMP does. Its runtimes count the visible cores, whatever the quota.
  static const int kMostByDefault = setting("OMP_NUM_THREADS", 0) > 0 ? INT_MAX : os::cores_in_quota();
  static const int kDefault = setting("OMP_NUM_THREADS", os::usable_cores());
  static const int kLimit = setting("OMP_THREAD_LIMIT", INT_MAX);
  const OpenMp* runtime = openmp();
  const int usual = std::min(runtime != nullptr ? runtime->get_max_threads() : kDefault, kMostByDefault);
  return std::min(num_threads > 0 ? num_threads : usual,
                  runtime != nullptr ? runtime->get_thread_limit() : kLimit);
#endif
}

bool is_inside_openmp_region() {
  const OpenMp* runtime = openmp();
  return runtime != nullptr && runtime->get_active_level() >= std::max(1, runtime->get_max_active_levels());
}

void leave_openmp_binding() {
#ifdef __linux__
  const OpenMp* runtime = openmp();
  // Without a binding there are no places.
  if (runtime == nullptr || runtime->get_num_places() == 0) return;
  cpu_set_t allowed;
  CPU_ZERO(&allowed);
  for (int place = 0; place < runtime->get_num_places(); ++place) {
    int processors[CPU_SETSIZE];
    const int count = runtime->get_place_num_procs(place);
    if (count > CPU_SETSIZE) return;
    runtime->get_place_proc_ids(place, processors);
    for (int i = 0; i < count; ++i) CPU_SET(processors[i], &allowed);
  }
  sched_setaffinity(0, sizeof allowed, &allowed);
#endif
}

}  // namespace rnnt::threads
