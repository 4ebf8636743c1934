#include <dlfcn.h>
#include <pthread.h>

#include <atomic>
#include <cstdlib>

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
