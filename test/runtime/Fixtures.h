// An instance that cleans up after itself, and an allocator that keeps count.

#ifndef FIRN_TEST_RUNTIME_FIXTURES_H
#define FIRN_TEST_RUNTIME_FIXTURES_H

#include "runtime/core/Heap.h"
#include "runtime/core/Instance.h"

#include <gtest/gtest.h>

#include <cfloat>

namespace firn::rt {

struct CountingAllocator {
  size_t allocations = 0, held = 0, limit = SIZE_MAX;
  firn_allocator interface = {
      this,
      [](void *context, size_t bytes) -> void * {
        auto &self = *static_cast<CountingAllocator *>(context);
        if (self.held + bytes > self.limit)
          return nullptr;
        ++self.allocations;
        self.held += bytes;
        return allocateAligned(bytes);
      },
      [](void *context, void *block, size_t bytes) {
        static_cast<CountingAllocator *>(context)->held -= bytes;
        free(block);
      }};

  ~CountingAllocator() { EXPECT_EQ(held, 0u); }
};

class Instance {
public:
  explicit Instance(const firn_options &options = {}) {
    EXPECT_EQ(createInstance(100, &options, &instance), FIRN_OK);
  }
  Instance(const Instance &) = delete;
  ~Instance() { destroyInstance(instance); }
  operator firn_instance *() const { return instance; }

  /// Calls an entry that has no inputs and no outputs.
  firn_status call(firn_rt_entry function) {
    return callEntry(instance, {}, function, nullptr, nullptr);
  }

private:
  firn_instance *instance;
};

inline bool flushesDenormals() {
  volatile float smallest = FLT_MIN;
  volatile float half = smallest / 2;
  return half == 0;
}

} // namespace firn::rt

#endif
