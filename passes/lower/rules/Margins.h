// The amounts that an op adds to, or cuts from, both ends of each axis.

#ifndef FIRN_PASSES_LOWER_RULES_MARGINS_H
#define FIRN_PASSES_LOWER_RULES_MARGINS_H

#include "dialects/firn/builder/Tensor.h"

namespace firn {

struct Margins {
  /// From a matrix with a row for each of `axes` axes. None is negative.
  Margins(const Tensor &matrix, int64_t axes, llvm::StringRef what);

  /// `shape` with the margins, or without them. Both are checked.
  Shape grow(Indices shape) const;
  Shape shrink(Indices shape) const;

  Shape low, high;
};

} // namespace firn

#endif
