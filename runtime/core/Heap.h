// The default allocator.

#ifndef FIRN_RUNTIME_CORE_HEAP_H
#define FIRN_RUNTIME_CORE_HEAP_H

#include "firn/runtime.h"

#include <stdlib.h>
#include <sys/mman.h>

namespace firn::rt {

/// Of every block: a cache line, and the widest vector.
inline constexpr size_t Alignment = 64;
inline constexpr size_t HugePage = 2 << 20;

/// Returns uninitialised memory for `free`, or null. Large blocks ask for huge
/// pages, since kernels that stride through them would otherwise miss the TLB.
inline void *allocateAligned(size_t bytes) {

  bool huge = bytes >= HugePage;
  void *block;
  if (posix_memalign(&block, huge ? HugePage : Alignment, bytes))
    return nullptr;
  if (huge)
    madvise(block, bytes, MADV_HUGEPAGE);
  return block;
}

inline constexpr firn_allocator Heap = {
    .context = nullptr,
    .allocate = [](void *, size_t bytes) { return allocateAligned(bytes); },
    .release = [](void *, void *block, size_t) { free(block); },
};

} // namespace firn::rt

#endif
