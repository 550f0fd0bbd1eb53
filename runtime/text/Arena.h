// Makes strings, whose bytes last until the next call starts or an earlier mark
// is released. All of this is for the entry's own thread.

#ifndef FIRN_RUNTIME_TEXT_ARENA_H
#define FIRN_RUNTIME_TEXT_ARENA_H

#include "runtime/text/Text.h"

namespace firn::rt {

/// Starts a chunk of at least `size` bytes. False if the call has failed.
bool growArena(firn_instance *instance, const char *node, int64_t size);

/// Unaligned room for `size` bytes, or null if the call has failed.
inline char *allocateBytes(firn_instance *instance, const char *node,
                           int64_t size) {
  ByteArena &arena = instance->strings;
  if (uint64_t(size) >= uint64_t(arena.end - arena.next) &&
      !growArena(instance, node, size))
    return nullptr;
  arena.next += size;
  return arena.next - size;
}

/// Gives back what the latest allocation has beyond `end`.
inline void trimBytes(firn_instance *instance, char *end) {
  instance->strings.next = end;
}

/// Is empty if the call has failed.
inline Text copyText(firn_instance *instance, const char *node, Text text) {
  char *room = allocateBytes(instance, node, text.size);
  return room ? between(room, copyTo(room, text)) : Text{};
}

inline ByteArena markBytes(const firn_instance *instance) {
  return instance->strings;
}
/// Frees all bytes allocated since `mark`, and so voids the marks after it.
void releaseBytes(firn_instance *instance, const ByteArena &mark);

/// Builds strings of unknown length, one after another, at the arena's end.
/// Nothing else may allocate bytes between the first write and `finish`. Once
/// the call has run out of memory, writes are dropped.
class TextWriter {
public:
  TextWriter(firn_instance *instance, const char *node)
      : instance(instance), node(node) {}

  /// Room for `count` more bytes, or null. `advanceTo` keeps the written ones.
  char *reserve(int64_t count) {
    const ByteArena &arena = instance->strings;
    if (count >= arena.end - arena.next - size && !grow(count))
      return nullptr;
    return arena.next + size;
  }
  void advanceTo(const char *end) { size = end - instance->strings.next; }

  void write(Text text) {
    if (char *room = reserve(text.size))
      advanceTo(copyTo(room, text));
  }
  void write(char byte) { write({&byte, 1}); }

  Text finish() {
    Text text = {instance->strings.next, size};
    instance->strings.next += size;
    size = 0;
    return text;
  }

private:
  bool grow(int64_t count);

  firn_instance *instance;
  const char *node;
  int64_t size = 0;
};

} // namespace firn::rt

#endif
