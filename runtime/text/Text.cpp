// Messages about strings.

#include "runtime/text/Text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

namespace firn::rt {

char *escapeByte(char *to, char byte) {
  constexpr char Special[] = "\n\r\t\"'\\", Letters[] = "nrt\"'\\";
  if (const char *special = byte ? strchr(Special, byte) : nullptr) {
    *to++ = '\\';
    *to++ = Letters[special - Special];
  } else if (byte >= ' ' && byte <= '~') {
    *to++ = byte;
  } else {
    *to++ = '\\';
    for (int shift = 6; shift >= 0; shift -= 3)
      *to++ = char('0' + (uint8_t(byte) >> shift & 7));
  }
  return to;
}

Quoted::Quoted(Text string) {
  constexpr int64_t Shown = 60;
  static_assert(4 * Shown + sizeof "\"\"..." <= sizeof text);
  char *next = text;
  *next++ = '"';
  for (int64_t i = 0; i < string.size && i < Shown; ++i)
    next = escapeByte(next, string.data[i]);
  *copyTo(next, string.size > Shown ? literal("\"...") : literal("\"")) = 0;
}

void failOnElement(firn_instance *instance, const char *node, int64_t index,
                   const char *format, ...) {
  char cause[sizeof instance->message];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(cause, sizeof cause, format, arguments);
  va_end(arguments);
  failInNode(instance, FIRN_NODE_FAILED, node, "element %" PRId64 ": %s", index,
             cause);
}

bool checkSplits(firn_instance *instance, const char *node,
                 const int64_t *splits, int64_t rows, int64_t count) {
  bool isValid = splits[0] == 0 && splits[rows] == count;
  for (int64_t row = 0; row < rows; ++row)
    isValid &= splits[row] <= splits[row + 1];
  if (!isValid)
    firn_rt_fail(instance, node,
                 "the splits must rise from 0 to {}, the number of values",
                 &count);
  return isValid;
}

} // namespace firn::rt
