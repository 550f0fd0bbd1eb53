// Elementwise ops whose operands do not broadcast.

#ifndef FIRN_PASSES_LOWER_RULES_SAMESHAPE_H
#define FIRN_PASSES_LOWER_RULES_SAMESHAPE_H

#include "dialects/firn/builder/Builder.h"
#include "dialects/firn/builder/Tensor.h"

namespace firn {

/// Checks that two shapes are equal, and returns what is known of both.
inline Shape checkEqualShapes(Indices a, Indices b) {
  Shape shape(a);
  if (a.size() != b.size())
    refuse("the shapes " + describe(a) + " and " + describe(b) +
           " must be equal");
  for (auto [size, other] : llvm::zip(shape, b))
    size = checkEqual(size, other,
                      "the shapes must be equal, but have the sizes {} and {}");
  return shape;
}

/// Applies a function of scalars to two tensors that must have one shape.
template <typename Function>
Tensor pairwise(Function function, const Tensor &a, const Tensor &b) {
  return map(checkEqualShapes(a.getShape(), b.getShape()),
             [&](Indices at) -> Scalar { return function(a(at), b(at)); });
}

} // namespace firn

#endif
