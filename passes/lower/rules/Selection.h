// Keeping the elements that a mask selects, in their order.

#ifndef FIRN_PASSES_LOWER_RULES_SELECTION_H
#define FIRN_PASSES_LOWER_RULES_SELECTION_H

#include "dialects/firn/builder/Tensor.h"

namespace firn {

/// Where the true elements of a mask go when the others are dropped. A small
/// mask that is known at compile time gives a static count.
class Selection {
public:
  explicit Selection(const Tensor &mask);

  /// For each selected index `at` of the mask, in row-major order, a slice of
  /// shape `slice` that holds `element(at, within)`.
  Tensor collect(Indices slice, DType type,
                 llvm::function_ref<Scalar(Indices, Indices)> element) const;
  /// The selected slices of `x`, whose shape begins with that of the mask.
  Tensor collect(const Tensor &x) const;

private:
  Shape shape;
  /// Begins with the offsets of the `count` selected elements.
  Tensor positions;
  Index count;
};

} // namespace firn

#endif
