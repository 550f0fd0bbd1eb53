// Stream compaction.

#include "runtime/core/Abi.h"

/// Writes the offsets of the true elements of `mask`, and then their number.
/// `positions` has room for one more than `size`.
extern "C" void firn_rt_find_true(firn_instance *, const char *,
                                  const uint8_t *mask, int64_t size,
                                  int64_t *positions, int64_t *count) {
  // A branch on the mask would be mispredicted.
  int64_t found = 0;
#pragma clang loop unroll_count(4)
  for (int64_t offset = 0; offset < size; ++offset) {
    positions[found] = offset;
    found += mask[offset] != 0;
  }
  *count = found;
}
