// A pooling node's geometry.

#ifndef FIRN_PASSES_LOWER_RULES_POOL_H
#define FIRN_PASSES_LOWER_RULES_POOL_H

#include "passes/lower/rules/Sliding.h"

namespace firn {

/// Images have their channels last.
struct Pool : Sliding {
  /// Windows lose the taps that lie outside the image wherever they stand.
  Pool(Node &node, const Format &format, Indices imageShape, Indices taps,
       const Steps &steps);
  /// From the attributes `ksize` and `strides`.
  static Pool read(Node &node, const Format &format, Indices imageShape);

  /// Applies to each tap, and to the result, since explicit padding can leave a
  /// window with no tap at all. Applying it twice must change nothing.
  using Adjustment = Scalar (*)(const Scalar &);
  /// Windows that overlap much are combined one axis at a time.
  Tensor combine(
      Reduction kind, Tensor image,
      Adjustment adjust = [](const Scalar &x) { return x; }) const;
  /// In a body: how many taps of a window lie inside the image.
  Index countTaps(Indices positions) const;
};

} // namespace firn

#endif
