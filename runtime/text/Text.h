// Reads strings, and reports the ones that are malformed.

#ifndef FIRN_RUNTIME_TEXT_TEXT_H
#define FIRN_RUNTIME_TEXT_TEXT_H

#include "runtime/core/Instance.h"
#include "runtime/core/Text.h"

namespace firn::rt {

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
