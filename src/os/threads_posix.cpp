#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "os/threads.h"

namespace rnnt::os {
namespace {

std::atomic<bool> forked{false};
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { forked = true; });

// Null if the system has no key left.
const pthread_key_t* watcher_key() {
  static pthread_key_t key;
  static const bool kHasKey = pthread_key_create(&key, [](void* watcher) {
                                static_cast<ThreadWatcher*>(watcher)->on_thread_end();
                              }) == 0;
  return kHasKey ? &key : nullptr;
}

}  // namespace

bool watch_this_thread(ThreadWatcher* watcher) {
  return watcher_key() != nullptr && pthread_setspecific(*watcher_key(), watcher) == 0;
}

ThreadWatcher* watcher_of_this_thread() {
  return watcher_key() == nullptr ? nullptr
                                  : static_cast<ThreadWatcher*>(pthread_getspecific(*watcher_key()));
}

void clean_up_after_thread(void (*clean_up)(void* context), void* context) { clean_up(context); }

Uncancellable::Uncancellable() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &previous_state_); }
Uncancellable::~Uncancellable() { pthread_setcancelstate(previous_state_, nullptr); }

bool is_forked_child() { return forked; }

bool was_forked_before_loading() {
#ifdef __linux__
  constexpr unsigned kForkedWithoutExec = 0x40;  // the kernel's PF_FORKNOEXEC
  char line[256] = "";
  if (std::FILE* file = std::fopen("/proc/self/stat", "re")) {
    line[std::fread(line, 1, sizeof line - 1, file)] = 0;
    std::fclose(file);
  }
  // The flags are the seventh field after the program's name, which may hold anything.
  const char* name_end = std::strrchr(line, ')');
  unsigned flags = 0;
  // A process that cannot tell must assume so. gVisor, for one, has no flags to show.
  return name_end == nullptr || std::sscanf(name_end, ") %*c %*d %*d %*d %*d %*d %u", &flags) != 1 ||
         flags == 0 || (flags & kForkedWithoutExec) != 0;
#else
  return false;
#endif
}

bool call_before_fork(void (*prepare)()) { return pthread_atfork(prepare, nullptr, nullptr) == 0; }

int usable_cores() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

void keep_library_loaded() {
  // Elsewhere the linker has marked the library, with -z nodelete.
#ifdef __APPLE__
  Dl_info library;
  if (dladdr(&forked, &library) != 0)
    dlopen(library.dli_fname, RTLD_LAZY | RTLD_LOCAL | RTLD_NOLOAD | RTLD_NODELETE);
#endif
}

int number_in_environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? 0 : std::atoi(value);
}

}  // namespace rnnt::os
