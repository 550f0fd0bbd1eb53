// Cuts, compares and copies strings of bytes.

#ifndef FIRN_RUNTIME_CORE_TEXT_H
#define FIRN_RUNTIME_CORE_TEXT_H

#include "firn/runtime.h"

#include <string.h>

namespace firn::rt {

/// Any bytes, with no terminator. `data` may be null if `size` is 0.
using Text = firn_string;

inline Text between(const char *begin, const char *end) {
  return {begin, end - begin};
}
inline const char *endOf(Text text) { return text.data + text.size; }
inline Text dropFront(Text text, int64_t count) {
  return {text.data + count, text.size - count};
}

template <int64_t Size> constexpr Text literal(const char (&text)[Size]) {
  return {text, Size - 1};
}

inline Text toText(const char *terminated) {
  return {terminated, static_cast<int64_t>(strlen(terminated))};
}

/// Orders bytewise, and answers as `memcmp` does.
inline int compare(Text a, Text b) {
  int64_t common = a.size < b.size ? a.size : b.size;
  int order = common ? memcmp(a.data, b.data, common) : 0;
  return order ? order : (a.size > b.size) - (a.size < b.size);
}

/// Compares a word without a call, as `copyTo` copies one.
inline bool areEqual(Text a, Text b) {
  int64_t size = a.size;
  auto areEndsEqual = [&]<int Size> {
    return __builtin_memcmp(a.data, b.data, Size) == 0 &&
           __builtin_memcmp(endOf(a) - Size, endOf(b) - Size, Size) == 0;
  };
  if (size != b.size)
    return false;
  if (size > 16)
    return memcmp(a.data, b.data, size) == 0;
  if (size >= 4)
    return size >= 8 ? areEndsEqual.operator()<8>()
                     : areEndsEqual.operator()<4>();
  return !size ||
         (areEndsEqual.operator()<1>() && a.data[size / 2] == b.data[size / 2]);
}
inline bool startsWith(Text text, Text prefix) {
  return text.size >= prefix.size && areEqual({text.data, prefix.size}, prefix);
}

/// Returns the end of the copy. Most strings are words, for which two
/// overlapping moves are several times as fast as a call.
inline char *copyTo(char *to, Text text) {
  auto copyEnds = [&]<int Size> {
    __builtin_memcpy(to, text.data, Size);
    __builtin_memcpy(to + text.size - Size, endOf(text) - Size, Size);
  };
  if (text.size > 16) {
    memcpy(to, text.data, text.size);
  } else if (text.size >= 8) {
    copyEnds.operator()<8>();
  } else if (text.size >= 4) {
    copyEnds.operator()<4>();
  } else if (text.size) {
    to[text.size / 2] = text.data[text.size / 2];
    copyEnds.operator()<1>();
  }
  return to + text.size;
}

} // namespace firn::rt

#endif
