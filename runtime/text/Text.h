// Reads strings, and reports the ones that are malformed.

#ifndef FIRN_RUNTIME_TEXT_TEXT_H
#define FIRN_RUNTIME_TEXT_TEXT_H

#include "runtime/core/Instance.h"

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

/// In ASCII, whatever the locale.
inline bool isSpace(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
inline bool isDigit(char c) { return c >= '0' && c <= '9'; }

inline Text stripSpaces(Text text) {
  while (text.size && isSpace(text.data[0]))
    text = dropFront(text, 1);
  while (text.size && isSpace(text.data[text.size - 1]))
    --text.size;
  return text;
}

/// Writes at most four characters that show `byte` as a C literal would, and
/// returns their end.
char *escapeByte(char *to, char byte);

/// The start of a string for a message: escaped, and in double quotes.
struct Quoted {
  explicit Quoted(Text string);
  char text[256];
};

/// Fails the call with "<node>: element <index>: <format>". The index is the
/// row-major offset in the input. Any thread may call it.
[[gnu::cold, gnu::format(printf, 4, 5)]] void
failOnElement(firn_instance *instance, const char *node, int64_t index,
              const char *format, ...);

/// Fails the call unless the `rows + 1` splits rise from 0 to `count`.
bool checkSplits(firn_instance *instance, const char *node,
                 const int64_t *splits, int64_t rows, int64_t count);

} // namespace firn::rt

#endif
