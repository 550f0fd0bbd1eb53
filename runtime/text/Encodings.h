// How the compiler describes an encoding of characters to the runtime.

#ifndef FIRN_RUNTIME_TEXT_ENCODINGS_H
#define FIRN_RUNTIME_TEXT_ENCODINGS_H

#include <stdint.h>

namespace firn::rt {

enum class Encoding : int64_t {
  Utf8,
  Utf16BigEndian,
  Utf16LittleEndian,
  Utf32BigEndian,
  Utf32LittleEndian,
  /// A table gives each byte's character, or -1.
  SingleByte,
};

/// What becomes of a malformed character.
enum class OnError : int64_t { Fail, Replace, Ignore };

} // namespace firn::rt

#endif
