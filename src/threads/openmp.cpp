#include "threads/openmp.h"

#ifdef _OPENMP
#include <omp.h>
#endif

#include <chrono>

#include "os/symbols.h"

namespace rnnt::threads {

#if defined(_OPENMP) || defined(RNNT_BORROW_OPENMP)
namespace {

// Sets `function` to the one of that name in the library that holds `known`. A process can have two runtimes,
// and their functions must not be mixed.
template <class Known, class Function>
bool find_beside(Known* known, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(os::symbol_beside(reinterpret_cast<const void*>(known), name));
  return function != nullptr;
}

}  // namespace
#endif

#if defined(_OPENMP)

const OpenMp* openmp() {
  static const OpenMp kLinked = [] {
    OpenMp runtime{[](void (*body)(void*), void* context, unsigned threads, unsigned /*flags*/) {
#pragma omp parallel num_threads(threads)
                     body(context);
                   },
                   omp_get_thread_num,
                   omp_get_max_threads,
                   omp_get_thread_limit,
                   omp_get_level,
                   omp_get_active_level,
                   omp_get_max_active_levels,
                   omp_get_num_places,
                   omp_get_place_num_procs,
                   omp_get_place_proc_ids,
                   nullptr};
    // Linking with this function would keep the library from loading beside an older runtime.
    find_beside(omp_get_thread_num, "omp_pause_resource_all", runtime.pause_resource_all);
    return runtime;
  }();
  return &kLinked;
}

#elif defined(RNNT_BORROW_OPENMP)

const OpenMp* openmp() {
  thread_local OpenMp runtime{};
  thread_local bool is_usable = false;
  // A search in vain takes microseconds, which is too long for each stage.
  thread_local std::chrono::steady_clock::time_point next_search;
  if (runtime.parallel == nullptr && std::chrono::steady_clock::now() >= next_search) {
    next_search = std::chrono::steady_clock::now() + std::chrono::milliseconds(10);
    // The runtimes of LLVM and Intel have GCC's entry point too.
    const void* known = os::global_symbol("GOMP_parallel");
    if (known == nullptr) return nullptr;
    is_usable = find_beside(known, "GOMP_parallel", runtime.parallel) &&
                find_beside(known, "omp_get_thread_num", runtime.get_thread_num) &&
                find_beside(known, "omp_get_max_threads", runtime.get_max_threads) &&
                find_beside(known, "omp_get_thread_limit", runtime.get_thread_limit) &&
                find_beside(known, "omp_get_level", runtime.get_level) &&
                find_beside(known, "omp_get_active_level", runtime.get_active_level) &&
                find_beside(known, "omp_get_max_active_levels", runtime.get_max_active_levels) &&
                find_beside(known, "omp_get_num_places", runtime.get_num_places) &&
                find_beside(known, "omp_get_place_num_procs", runtime.get_place_num_procs) &&
                find_beside(known, "omp_get_place_proc_ids", runtime.get_place_proc_ids);
    find_beside(known, "omp_pause_resource_all", runtime.pause_resource_all);
  }
  return is_usable ? &runtime : nullptr;
}

#else

const OpenMp* openmp() { return nullptr; }

#endif

}  // namespace rnnt::threads
