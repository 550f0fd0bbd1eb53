// Threads and working memory for the runtime's own algorithms.

#ifndef FIRN_RUNTIME_CORE_PARALLEL_H
#define FIRN_RUNTIME_CORE_PARALLEL_H

#include "runtime/core/Heap.h"
#include "runtime/core/Instance.h"

namespace firn::rt {

/// An uninitialised array from the instance's pool, for the entry's own thread
/// to make and destroy. If it is null, the call has failed.
template <typename T> class Scratch {
public:
  Scratch(firn_instance *instance, const char *node, int64_t count)
      : instance(instance), data(static_cast<T *>(firn_rt_alloc(
                                instance, node, count * sizeof(T)))) {}
  ~Scratch() { firn_rt_free(instance, data); }
  Scratch(const Scratch &) = delete;

  operator T *() const { return data; }

private:
  firn_instance *instance;
  T *data;
};

/// Calls `body(begin, end)` on ranges that cover [0, count). `cycles` estimates
/// the time of all of it on one core.
template <typename Body>
void parallelFor(firn_instance *instance, int64_t count, int64_t cycles,
                 Body body) {
  auto kernel = [](void *closure, int64_t begin, int64_t end) {
    (*static_cast<Body *>(closure))(begin, end);
  };
  firn_rt_parallel(instance, kernel, &body, count, cycles);
}

/// Calls `body(item, workspace)` for each item of [0, count), where each thread
/// has a workspace of `size` elements to itself.
template <typename T, typename Body>
void parallelForWithWorkspace(firn_instance *instance, const char *node,
                              int64_t count, int64_t cycles, int64_t size,
                              Body body) {
  int64_t parts = countParts(instance, count, cycles);
  // The gap keeps two threads off one cache line.
  int64_t stride = size + Alignment / sizeof(T);
  Scratch<T> workspaces(instance, node, parts * stride);
  if (!workspaces)
    return;
  parallelFor(instance, parts, cycles, [&](int64_t begin, int64_t end) {
    for (int64_t item = partStart(count, parts, begin),
                 last = partStart(count, parts, end);
         item < last; ++item)
      body(item, workspaces + begin * stride);
  });
}

} // namespace firn::rt

#endif
