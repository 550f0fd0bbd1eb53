// The monotonic clock.

#ifndef FIRN_RUNTIME_CORE_CLOCK_H
#define FIRN_RUNTIME_CORE_CLOCK_H

#include <stdint.h>
#include <time.h>

namespace firn::rt {

inline int64_t nanoseconds() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * int64_t{1'000'000'000} + now.tv_nsec;
}

} // namespace firn::rt

#endif
