#include <process.h>
#include <windows.h>

#include <cstdlib>

#include "os/threads.h"

// In ntdll, and in no header.
extern "C" BOOLEAN NTAPI RtlDllShutdownInProgress();  // NOLINT(readability-identifier-naming)

namespace rnnt::os {
namespace {

void NTAPI tell_watcher(void* watcher) {
  // When the process ends, its other threads have been killed wherever they were, even inside a lock.
  if (watcher != nullptr && RtlDllShutdownInProgress() == 0)
    static_cast<ThreadWatcher*>(watcher)->on_thread_end();
}

// Fiber-local storage, since it alone has a callback, and one that runs outside the loader's lock.
DWORD watcher_slot() {
  static const DWORD kSlot = FlsAlloc(tell_watcher);
  return kSlot;
}

}  // namespace

bool watch_this_thread(ThreadWatcher* watcher) { return FlsSetValue(watcher_slot(), watcher) != 0; }

ThreadWatcher* watcher_of_this_thread() { return static_cast<ThreadWatcher*>(FlsGetValue(watcher_slot())); }

void clean_up_after_thread(void (*clean_up)(void* context), void* context) {
  _beginthread(clean_up, 0, context);
}

// Windows neither cancels threads nor forks.
Uncancellable::Uncancellable() = default;
Uncancellable::~Uncancellable() = default;
bool is_forked_child() { return false; }
bool was_forked_before_loading() { return false; }
bool call_before_fork(void (* /*prepare*/)()) { return true; }

int usable_cores() { return static_cast<int>(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS)); }

void keep_library_loaded() {
  static const wchar_t kInsideLibrary = 0;
  HMODULE library = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN, &kInsideLibrary,
                     &library);
}

// getenv would miss what a program with another C runtime, such as Python, has set.
int number_in_environment(const char* name) {
  char value[256];
  const DWORD length = GetEnvironmentVariableA(name, value, sizeof value);
  return length > 0 && length < sizeof value ? std::atoi(value) : 0;
}

}  // namespace rnnt::os
