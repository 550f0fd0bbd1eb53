// Searches strings for any of a set of bytes.

#ifndef FIRN_RUNTIME_TEXT_BYTESET_H
#define FIRN_RUNTIME_TEXT_BYTESET_H

#include "runtime/text/Text.h"

namespace firn::rt {

class ByteSet {
public:
  explicit ByteSet(Text members) {
    for (int64_t i = 0; i < members.size; ++i)
      table[uint8_t(members.data[i])] = true;
  }

  bool contains(char byte) const { return table[uint8_t(byte)]; }

  /// The first member in [next, end), or else `end`.
  const char *find(const char *next, const char *end) const {
    while (next < end && !contains(*next))
      ++next;
    return next;
  }
  /// The same for a byte that is no member.
  const char *skip(const char *next, const char *end) const {
    while (next < end && contains(*next))
      ++next;
    return next;
  }

private:
  bool table[256] = {};
};

/// The first place in [next, end) where `needle` starts, or else `end`. The
/// needle is not empty.
inline const char *findText(const char *next, const char *end, Text needle) {
  if (next == end)
    return end;
  const void *found = needle.size == 1
                          ? memchr(next, needle.data[0], end - next)
                          : memmem(next, end - next, needle.data, needle.size);
  return found ? static_cast<const char *>(found) : end;
}

} // namespace firn::rt

#endif
