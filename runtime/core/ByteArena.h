// The bytes of the strings that a call makes.

#ifndef FIRN_RUNTIME_CORE_BYTEARENA_H
#define FIRN_RUNTIME_CORE_BYTEARENA_H

#include <stdint.h>

namespace firn::rt {

/// A bump allocator over chunks from the instance's pool, which takes them back
/// when the next call starts. A copy of it is a mark to return to. Its
/// functions are in runtime/text/Arena.h, so that a numeric model links none of
/// them.
struct ByteArena {
  /// Precedes the chunk's bytes.
  struct Chunk {
    Chunk *previous;
    char *end;
  };

  Chunk *last;
  /// The free part of `last`.
  char *next, *end;
  /// The size of all chunks.
  int64_t capacity;
};

} // namespace firn::rt

#endif
