// The chunks of the arena of bytes.

#include "runtime/text/Arena.h"

namespace firn::rt {

using Chunk = ByteArena::Chunk;

[[gnu::noinline]] bool growArena(firn_instance *instance, const char *node,
                                 int64_t size) {
  // Small enough for the pool to recycle in constant time.
  constexpr int64_t UsualBytes = 32 << 10;
  int64_t bytes = -1;
  if (size >= 0 && size < INT64_MAX - UsualBytes)
    bytes = __builtin_elementwise_max(UsualBytes,
                                      size + 1 + int64_t{sizeof(Chunk)});
  if (firn_rt_failed(instance))
    return false;
  auto *memory = static_cast<char *>(firn_rt_alloc(instance, node, bytes));
  if (!memory)
    return false;
  ByteArena &arena = instance->strings;
  auto *chunk = reinterpret_cast<Chunk *>(memory);
  *chunk = {arena.last, memory + bytes};
  arena = {chunk, memory + sizeof(Chunk), chunk->end, arena.capacity + bytes};
  return true;
}

void releaseBytes(firn_instance *instance, const ByteArena &mark) {
  for (Chunk *chunk = instance->strings.last; chunk != mark.last;) {
    Chunk *previous = chunk->previous;
    firn_rt_free(instance, chunk);
    chunk = previous;
  }
  instance->strings = mark;
}

[[gnu::noinline]] bool TextWriter::grow(int64_t count) {
  Text written = {instance->strings.next, size};
  if (!growArena(instance, node, 2 * size + count))
    return false;
  copyTo(instance->strings.next, written);
  return true;
}

} // namespace firn::rt
