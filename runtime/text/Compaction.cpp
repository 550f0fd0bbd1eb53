// Keeps the arena of bytes small in a loop that makes strings.
//
// Of what such a loop has made, only the strings that it carries outlive an
// iteration. Once it has made much more than those, they are copied to fresh
// chunks and the old ones are freed, so the time stays linear.

#include "runtime/core/Growing.h"
#include "runtime/text/Arena.h"

#include <stdlib.h>

namespace firn::rt {
namespace {

using Chunk = ByteArena::Chunk;

/// Lies in the arena, just before the bytes of its loop.
struct LoopBytes {
  ByteArena start;
  /// The capacity of the arena at which to compact next.
  int64_t limit;
  /// While it compacts: the old chunks by address, and the strings seen.
  Chunk **chunks;
  int64_t chunkCount, stringCount;
};

/// Small enough for the bytes to stay in the cache.
constexpr int64_t Slack = 128 << 10;

} // namespace

extern "C" void firn_rt_enter_loop(firn_instance *instance, const char *node,
                                   LoopBytes **handle) {
  char *room =
      allocateBytes(instance, node, sizeof(LoopBytes) + alignof(LoopBytes));
  if (!room)
    return;
  *handle = reinterpret_cast<LoopBytes *>(
      __builtin_align_up(room, alignof(LoopBytes)));
  **handle = {markBytes(instance), instance->strings.capacity + Slack};
}

[[gnu::noinline]] static void
setChunksAside(firn_instance *instance, const char *node, LoopBytes &loop) {
  Growing<Chunk *> chunks(instance, node);
  for (Chunk *chunk = instance->strings.last; chunk != loop.start.last;
       chunk = chunk->previous)
    chunks.push(chunk);
  if (firn_rt_failed(instance))
    return;
  qsort(static_cast<void *>(chunks.begin()), chunks.size(), sizeof(Chunk *),
        [](const void *a, const void *b) {
          return *static_cast<const uintptr_t *>(a) <
                         *static_cast<const uintptr_t *>(b)
                     ? -1
                     : 1;
        });
  loop.chunkCount = chunks.size();
  loop.chunks = static_cast<Chunk **>(chunks.release().data);
  loop.stringCount = 0;
  // The rest of the chunk in which the loop began may hold live strings.
  instance->strings = loop.start;
  instance->strings.next = instance->strings.end;
}

/// A tensor may have unused elements, which hold anything.
static bool isSetAside(const LoopBytes &loop, Text text) {
  auto address = [](const void *pointer) { return uintptr_t(pointer); };
  Chunk **chunk = loop.chunks;
  for (int64_t left = loop.chunkCount; left > 1; left -= left / 2)
    chunk += address(chunk[left / 2]) <= address(text.data) ? left / 2 : 0;
  uintptr_t end = address((*chunk)->end);
  return address(text.data) > address(*chunk) && address(text.data) < end &&
         uint64_t(text.size) <= end - address(text.data);
}

// An iteration ends with these three, the second for each carried tensor.

extern "C" void firn_rt_start_compaction(firn_instance *instance,
                                         const char *node,
                                         LoopBytes *const *handle) {
  if (instance->strings.capacity > (*handle)->limit)
    setChunksAside(instance, node, **handle);
}

extern "C" void firn_rt_keep_strings(firn_instance *instance, const char *node,
                                     LoopBytes *const *handle, int64_t count,
                                     Text *strings) {
  LoopBytes &loop = **handle;
  if (!loop.chunks)
    return;
  loop.stringCount += count;
  for (int64_t i = 0; i < count; ++i)
    if (isSetAside(loop, strings[i]))
      strings[i] = copyText(instance, node, strings[i]);
}

extern "C" void firn_rt_end_compaction(firn_instance *instance, const char *,
                                       LoopBytes *const *handle) {
  LoopBytes &loop = **handle;
  if (!loop.chunks)
    return;
  for (int64_t i = 0; i < loop.chunkCount; ++i)
    firn_rt_free(instance, loop.chunks[i]);
  firn_rt_free(instance, static_cast<void *>(loop.chunks));
  loop.chunks = nullptr;
  int64_t capacity = instance->strings.capacity;
  loop.limit = capacity + (capacity - loop.start.capacity) +
               loop.stringCount * int64_t{sizeof(Text)} + Slack;
}

} // namespace firn::rt
