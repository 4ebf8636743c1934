// What the library's threads need of the system, beyond what standard C++ has.
#pragma once

namespace rnnt::os {

// Is told when the thread that it watches ends, on that thread. Unlike the destructor of a thread_local
// object, it is not told when the whole process ends, where exit handlers might still call the library.
class ThreadWatcher {
 public:
  virtual void on_thread_end() = 0;

 protected:
  ~ThreadWatcher() = default;
};

// A thread has one watcher, or null. Setting it fails if the system has no resources.
bool watch_this_thread(ThreadWatcher* watcher);
ThreadWatcher* watcher_of_this_thread();

// For a watcher that must wait for other threads to end. On Windows that could hang, since they may need a
// lock that the ending thread holds. So there, a new thread calls clean_up(context); elsewhere, this one
// does.
void clean_up_after_thread(void (*clean_up)(void* context), void* context);

// While it lives, pthread_cancel does not end this thread.
class Uncancellable {
 public:
  Uncancellable();
  Uncancellable(const Uncancellable&) = delete;
  Uncancellable& operator=(const Uncancellable&) = delete;
  ~Uncancellable();  // NOLINT(performance-trivially-destructible): only on Windows

 private:
  [[maybe_unused]] int previous_state_ = 0;
};

// Whether this process was forked after the library was loaded.
bool is_forked_child();

// Whether it was forked earlier, and has started no new program since. Only Linux can tell.
bool was_forked_before_loading();

// Has each thread that forks call `prepare` first. False if the system has no resources.
bool call_before_fork(void (*prepare)());

// The cores that this thread may run on.
int usable_cores();

// Call it before starting a thread, which would otherwise be left running in unmapped code by a program
// that unloads the library.
void keep_library_loaded();

// The number that an environment variable begins with, or 0.
int number_in_environment(const char* name);

}  // namespace rnnt::os
