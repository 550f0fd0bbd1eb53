// Gives an array of strings bytes of its own.

#ifndef FIRN_RUNTIME_TEXT_BYTES_H
#define FIRN_RUNTIME_TEXT_BYTES_H

#include "runtime/core/DType.h"

#include <string.h>

/// The compiler runs this too, to fill tables.
extern "C" void firn_rt_string_constant(firn_instance *, const char *,
                                        const char *bytes,
                                        const int64_t *offsets, int64_t count,
                                        firn_string *strings);

namespace firn::rt {

/// The elements of a tensor of strings, whose shape has been checked.
struct Strings {
  explicit Strings(const firn_tensor &tensor)
      : first(static_cast<firn_string *>(tensor.data)),
        count(countBytes(FIRN_STRING, tensor.rank, tensor.shape) /
              int64_t{sizeof(firn_string)}) {}

  firn_string *begin() const { return first; }
  firn_string *end() const { return first + count; }

  /// The bytes of all of them, or -1 if that overflows.
  int64_t sumSizes() const {
    int64_t total = 0;
    for (const firn_string &string : *this)
      if (__builtin_add_overflow(total, string.size, &total))
        return -1;
    return total;
  }

  /// Copies the bytes to `room`, and points the strings at the copies.
  void moveBytesTo(void *room) const {
    char *next = static_cast<char *>(room);
    for (firn_string &string : *this) {
      if (string.size)
        memcpy(next, string.data, string.size);
      string.data = next;
      next += string.size;
    }
  }

  firn_string *first;
  int64_t count;
};

} // namespace firn::rt

#endif
