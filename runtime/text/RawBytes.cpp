// Reads the bytes of strings as numbers.

#include "runtime/text/Text.h"

#include <inttypes.h>

namespace firn::rt {

/// Gives the number of elements of `unit` bytes that every string holds.
extern "C" void firn_rt_count_raw(firn_instance *instance, const char *node,
                                  const Text *strings, int64_t count,
                                  int64_t unit, int64_t *length) {
  int64_t size = count ? strings[0].size : 0;
  *length = size / unit;
  for (int64_t i = 0; i < count; ++i)
    if (strings[i].size != size)
      return failOnElement(instance, node, i,
                           "has %" PRId64 " bytes, but element 0 has %" PRId64
                           "; all must have the same size",
                           strings[i].size, size);
  if (size % unit)
    failOnElement(instance, node, 0,
                  "has %" PRId64 " bytes, which is not a multiple of %" PRId64
                  ", the size of a number",
                  size, unit);
}

template <typename T> static void swapBytes(char *next, const char *end) {
  for (T number; next < end; next += sizeof number) {
    memcpy(&number, next, sizeof number);
    number = T(__builtin_bswap64(number) >> (64 - 8 * sizeof number));
    memcpy(next, &number, sizeof number);
  }
}

/// Cuts each string to `size` bytes, or adds zeros. Then reverses each group of
/// `swapped` bytes.
extern "C" void firn_rt_copy_raw(firn_instance *, const char *,
                                 const Text *strings, int64_t count,
                                 int64_t size, int64_t swapped, char *rows) {
  char *end = rows;
  for (int64_t i = 0; i < count; ++i, end += size) {
    int64_t copied = __builtin_elementwise_min(size, strings[i].size);
    copyTo(end, {strings[i].data, copied});
    if (copied < size)
      memset(end + copied, 0, size - copied);
  }
  if (swapped == 2)
    swapBytes<uint16_t>(rows, end);
  else if (swapped == 4)
    swapBytes<uint32_t>(rows, end);
  else if (swapped == 8)
    swapBytes<uint64_t>(rows, end);
}

} // namespace firn::rt
