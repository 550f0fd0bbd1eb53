// Results of the runtime whose sizes depend on data.

#ifndef FIRN_RUNTIME_CORE_GROWING_H
#define FIRN_RUNTIME_CORE_GROWING_H

#include "runtime/core/Abi.h"

#include <string.h>

namespace firn::rt {

/// A vector on its way from a runtime function to a tensor, which compiled code
/// makes once it knows the count; see passes/lower/RuntimeResults.h.
struct SizedResult {
  /// From `firn_rt_alloc`, or null.
  void *data;
  int64_t count;
};

/// A vector of plain data in the instance's pool, for the entry's own thread.
/// If there is no memory, the call fails and the vector stays as it was.
template <typename T> class Growing {
public:
  Growing(firn_instance *instance, const char *node)
      : instance(instance), node(node) {}
  ~Growing() { firn_rt_free(instance, elements); }
  Growing(const Growing &) = delete;

  int64_t size() const { return count; }
  T *begin() const { return elements; }
  T *end() const { return elements + count; }
  T &operator[](int64_t index) const { return elements[index]; }

  /// Adds `more` uninitialised elements, and returns the first or null.
  T *extend(int64_t more) {
    if (more >= capacity - count && !grow(more))
      return nullptr;
    count += more;
    return end() - more;
  }
  void push(const T &element) {
    if (T *room = extend(1))
      *room = element;
  }
  void truncate(int64_t size) { count = size; }

  /// Hands the elements over, and is then empty.
  SizedResult release() {
    SizedResult result = {elements, count};
    elements = nullptr;
    count = capacity = 0;
    return result;
  }

private:
  [[gnu::noinline]] bool grow(int64_t more) {
    constexpr int64_t Least = 32, Most = (int64_t(1) << 60) / sizeof(T);
    if (firn_rt_failed(instance))
      return false;
    int64_t wanted = more < Most ? 2 * count + more + Least : -1;
    void *larger = firn_rt_alloc(instance, node, wanted * sizeof(T));
    if (!larger)
      return false;
    if (count)
      memcpy(larger, elements, count * sizeof(T));
    firn_rt_free(instance, elements);
    elements = static_cast<T *>(larger);
    capacity = wanted;
    return true;
  }

  firn_instance *instance;
  const char *node;
  T *elements = nullptr;
  int64_t count = 0, capacity = 0;
};

} // namespace firn::rt

#endif
