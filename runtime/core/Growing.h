// Results of the runtime whose sizes depend on data.

#ifndef FIRN_RUNTIME_CORE_GROWING_H
#define FIRN_RUNTIME_CORE_GROWING_H

#include "runtime/core/Abi.h"
#include "runtime/core/GrowingArray.h"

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
template <typename T> class Growing : public GrowingArray<T, Growing<T>> {
public:
  Growing(firn_instance *instance, const char *node)
      : instance(instance), node(node) {}
  ~Growing() { firn_rt_free(instance, this->elements); }
  Growing(const Growing &) = delete;

  /// Hands the elements over, and is then empty.
  SizedResult release() {
    SizedResult result = {this->elements, this->count};
    this->elements = nullptr;
    this->count = this->capacity = 0;
    return result;
  }

private:
  friend GrowingArray<T, Growing>;
  static constexpr int64_t Slack = 32;
  void *takeBlock(int64_t bytes) {
    return firn_rt_failed(instance) ? nullptr
                                    : firn_rt_alloc(instance, node, bytes);
  }
  void returnBlock(void *block, int64_t) { firn_rt_free(instance, block); }

  firn_instance *instance;
  const char *node;
};

} // namespace firn::rt

#endif
