// A stack of lists or optionals, which is how a loop saves what the loops and
// branches inside it have saved for their gradients.

#ifndef FIRN_PASSES_LOWER_OBJECTS_NESTEDLIST_H
#define FIRN_PASSES_LOWER_OBJECTS_NESTEDLIST_H

#include "passes/lower/Node.h"

namespace firn {

/// All elements have one layout, and each of their parts has a list.
class NestedList {
public:
  /// A push fails at the length `limit`, unless that is negative.
  explicit NestedList(const Tensor &limit);

  Index getCount() const;
  void push(const Tensor &handle);
  Tensor pop();

  /// See `firn::widen`. Returns whether the layout has changed.
  bool widen(const NestedList &other);
  void forEachPart(llvm::function_ref<void(Tensor &)> visit);

private:
  /// Changes the layout of the elements so that it can hold `like`.
  bool admit(const Tensor &like);

  Tensor count, limit;
  /// Stands for the layout; its own parts may be out of sight.
  Tensor sample;
  Tensors lists;
};

} // namespace firn

#endif
