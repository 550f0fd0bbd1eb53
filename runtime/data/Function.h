// Calls back into compiled code, for the function of a map and the like.

#ifndef FIRN_RUNTIME_DATA_FUNCTION_H
#define FIRN_RUNTIME_DATA_FUNCTION_H

#include "runtime/data/Dataset.h"

namespace firn::rt::data {

struct Callback {
  /// From `firn.callback`.
  intptr_t address;
  /// The specs of the arguments, of what it captures, and of the results.
  const int64_t *specs;
};

/// The compiled function gets words: the record for its results, and then each
/// tensor's address, followed by the sizes that its spec leaves open.
class Function {
public:
  /// It captures the last tensors of `held`, which must outlive it.
  Function(firn_instance *instance, const Callback &callback,
           const Record *held, uint64_t place);
  Function(const Dataset &dataset, const Scope &scope, const Callback &callback)
      : Function(dataset.instance, callback, dataset.held.get(),
                 scope.outerPath) {}

  /// The results, which are valid until the next call, or null if the call has
  /// failed. The strings that the function made on the way are freed.
  Element operator()(Element arguments);
  /// For a function that gives a dataset.
  Ref<Cursor> open(Element arguments, Scope scope);

  const Spec parameters;
  Ref<Record> results;

private:
  void (*code)(firn_instance *instance, const int64_t *words);
  uint64_t place;
  Array<int64_t> words;
};

template <typename T> T getScalar(const firn_tensor &tensor) {
  return *static_cast<const T *>(tensor.data);
}

} // namespace firn::rt::data

#endif
