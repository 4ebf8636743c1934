// A stack that the scheduler can enter and leave. ucontext would make a system call each time.
#pragma once

#include <cstddef>

namespace runner {

class Fiber {
 public:
  Fiber();

  // The next resume() calls `body`, which must never return.
  void restart(void (*body)());
  void resume();
  void suspend();

 private:
  static void begin();

  char* stack_;
  void* pointer_ = nullptr;
  void (*body_)() = nullptr;
};

}  // namespace runner
