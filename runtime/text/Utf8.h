// Reads and writes UTF-8.

#ifndef FIRN_RUNTIME_TEXT_UTF8_H
#define FIRN_RUNTIME_TEXT_UTF8_H

#include "runtime/text/Text.h"

#include <unicode/utf8.h>

namespace firn::rt {

/// Stands for bytes that encode no character.
inline constexpr int32_t Malformed = -1;
inline constexpr int32_t ReplacementCharacter = 0xfffd;

inline bool isTrailByte(char byte) { return U8_IS_TRAIL(byte); }

/// Takes a character off a text that is not empty. If it is malformed, takes as
/// many bytes as could have begun one.
inline int32_t takeUtf8(Text &text) {
  int64_t size = 0;
  int32_t code;
  U8_NEXT(text.data, size, text.size, code);
  text = dropFront(text, size);
  return code;
}

/// Writes up to four bytes, and returns their end.
inline char *writeUtf8(char *to, int32_t code) {
  int size = 0;
  U8_APPEND_UNSAFE(to, size, code);
  return to + size;
}

} // namespace firn::rt

#endif
