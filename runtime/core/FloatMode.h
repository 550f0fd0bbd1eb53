// The floating-point mode that kernels run in.

#ifndef FIRN_RUNTIME_CORE_FLOATMODE_H
#define FIRN_RUNTIME_CORE_FLOATMODE_H

#include <stdint.h>

namespace firn {

/// While it lives, this thread computes as TensorFlow's CPU kernels do:
/// denormals are zero, rounding is to nearest and no exception traps.
class FlushDenormals {
public:
  FlushDenormals() : saved(read()) {
    if (differs())
      write((saved & ~ControlBits) | Flushing);
  }
  ~FlushDenormals() {
    if (differs())
      write(saved);
  }
  FlushDenormals(const FlushDenormals &) = delete;
  FlushDenormals &operator=(const FlushDenormals &) = delete;

private:
#if defined(__x86_64__)
  // MXCSR: DAZ is bit 6, the exception masks 7-12, rounding 13-14, FTZ 15.
  using Mode = uint32_t;
  static constexpr Mode ControlBits = 0xffc0, Flushing = 0x9fc0;
  static Mode read() {
    Mode mode;
    asm volatile("stmxcsr %0" : "=m"(mode));
    return mode;
  }
  static void write(Mode mode) {
    asm volatile("ldmxcsr %0" : : "m"(mode) : "memory");
  }
#elif defined(__aarch64__)
  // FPCR: the trap enables are bits 8-12 and 15, rounding 22-23, FZ 24.
  using Mode = uint64_t;
  static constexpr Mode ControlBits = 0x1c09f00, Flushing = 0x1000000;
  static Mode read() {
    Mode mode;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void write(Mode mode) {
    asm volatile("msr fpcr, %0" : : "r"(mode) : "memory");
  }
#else
#error "firn's runtime supports x86-64 and AArch64"
#endif

  /// Writing the register stalls the pipeline, so it is done only if needed.
  bool differs() const { return (saved & ControlBits) != Flushing; }

  Mode saved;
};

} // namespace firn

#endif
