#include "fiber.h"

#include <sys/mman.h>

#include <cstdlib>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

// Saves the registers that x86-64 calls preserve, and continues on the other stack.
extern "C" void switch_stacks(void** leaving, void* entering);
asm(R"(
  .pushsection .text
switch_stacks:
  .irp register, rbp, rbx, r12, r13, r14, r15
    push %\register
  .endr
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  .irp register, r15, r14, r13, r12, rbx, rbp
    pop %\register
  .endr
  pop %rax
  jmp *%rax
  .popsection
)");

namespace runner {
namespace {

constexpr size_t kStackBytes = 128 << 10;
constexpr size_t kGuardBytes = 4096;

Fiber* entered;
void* scheduler_pointer;
const void* scheduler_stack;
size_t scheduler_stack_bytes;

// AddressSanitizer must be told of each change of stack.
#ifdef __SANITIZE_ADDRESS__
void leave_for(const void* stack, size_t bytes) { __sanitizer_start_switch_fiber(nullptr, stack, bytes); }
void arrive_from(const void** stack, size_t* bytes) {
  __sanitizer_finish_switch_fiber(nullptr, stack, bytes);
}
#else
void leave_for(const void* /*stack*/, size_t /*bytes*/) {}
void arrive_from(const void** /*stack*/, size_t* /*bytes*/) {}
#endif

}  // namespace

Fiber::Fiber()
    : stack_(static_cast<char*>(
          mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))) {
  if (stack_ == MAP_FAILED || mprotect(stack_, kGuardBytes, PROT_NONE) != 0) std::abort();
}

void Fiber::restart(void (*body)()) {
  constexpr int kSavedRegisters = 6;
  // Stacks end at different offsets in a page, or all would compete for the same cache sets.
  const size_t stagger = reinterpret_cast<size_t>(this) / sizeof(Fiber) % 61 * 64;
  void** top = reinterpret_cast<void**>(stack_ + kStackBytes - stagger);
#ifdef __SANITIZE_ADDRESS__
  if (pointer_ != nullptr)
    ASAN_UNPOISON_MEMORY_REGION(pointer_, reinterpret_cast<char*>(top) - static_cast<char*>(pointer_));
#endif
  top[-1] = nullptr;  // begin()'s return address
  top[-2] = reinterpret_cast<void*>(&begin);
  pointer_ = top - 2 - kSavedRegisters;
  body_ = body;
}

void Fiber::begin() {
  arrive_from(&scheduler_stack, &scheduler_stack_bytes);
  entered->body_();
}

void Fiber::resume() {
  entered = this;
  leave_for(stack_, kStackBytes);
  switch_stacks(&scheduler_pointer, pointer_);
  arrive_from(nullptr, nullptr);
}

void Fiber::suspend() {
  leave_for(scheduler_stack, scheduler_stack_bytes);
  switch_stacks(&pointer_, scheduler_pointer);
  arrive_from(&scheduler_stack, &scheduler_stack_bytes);
}

}  // namespace runner
