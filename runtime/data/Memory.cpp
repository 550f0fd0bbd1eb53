// Takes the memory of datasets from the instance's allocator.

#include "runtime/data/Memory.h"

#include <inttypes.h>

namespace firn::rt::data {

[[gnu::noinline]] void *allocate(firn_instance *instance, int64_t bytes) {
  const firn_allocator &allocator = instance->allocator;
  void *block =
      bytes > 0 ? allocator.allocate(allocator.context, bytes) : nullptr;
  if (bytes < 0)
    fail(instance, FIRN_OUT_OF_MEMORY, "a dataset's element is too large");
  else if (!block)
    fail(instance, FIRN_OUT_OF_MEMORY,
         "out of memory for %" PRId64 " bytes of a dataset", bytes);
  return block;
}

[[gnu::noinline]] void release(firn_instance *instance, void *block,
                               int64_t bytes) {
  if (block)
    instance->allocator.release(instance->allocator.context, block, bytes);
}

[[gnu::noinline]] void Object::drop() {
  if (--references)
    return;
  firn_instance *owner = instance;
  int64_t bytes = objectBytes;
  this->~Object();
  release(owner, this, bytes);
}

} // namespace firn::rt::data
