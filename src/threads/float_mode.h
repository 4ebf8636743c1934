// Sets this thread's floating-point mode for kernels, and puts the caller's back.
#pragma once

#include <cstdint>
#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace rnnt::threads {

// Round to nearest, no traps, denormals flushed: most posteriors of a trained model are denormal.
class KernelFloatMode {
 public:
  KernelFloatMode() : callers_(read()) { write(kMode); }
  ~KernelFloatMode() { write(callers_); }
  KernelFloatMode(const KernelFloatMode&) = delete;
  KernelFloatMode& operator=(const KernelFloatMode&) = delete;

 private:
#if defined(_WIN64)
  // MinGW's exp and log use the x87 unit, so the mode also has its control word, above MXCSR. Threads start
  // with different precisions in it.
  static constexpr uint64_t kMode = uint64_t{0x037f} << 32 | 0x9fc0;
  static uint64_t read() {
    uint16_t control_word = 0;
    asm volatile("fnstcw %0" : "=m"(control_word));
    return uint64_t{control_word} << 32 | _mm_getcsr();
  }
  static void write(uint64_t mode) {
    const auto control_word = static_cast<uint16_t>(mode >> 32);
    // An exception that was masked here must not fire once the caller's masks are back.
    asm volatile("fnclex; fldcw %0" : : "m"(control_word) : "memory");
    _mm_setcsr(static_cast<unsigned>(mode));
  }
#elif defined(__x86_64__)
  static constexpr uint64_t kMode = 0x9fc0;  // MXCSR: flush to zero, all masks, denormals are zero
  static uint64_t read() { return _mm_getcsr(); }
  static void write(uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
  static constexpr uint64_t kMode = 1 << 24;  // FPCR: flush to zero
  static uint64_t read() {
    uint64_t mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void write(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#else
#error "librnnt supports x86-64 and AArch64"
#endif

  uint64_t callers_;
};

}  // namespace rnnt::threads
