// Sizes and axes that are chosen at run time. A choice that can be made at
// compile time leaves nothing behind.

#ifndef FIRN_PASSES_LOWER_RULES_SIZECHOICES_H
#define FIRN_PASSES_LOWER_RULES_SIZECHOICES_H

#include "dialects/firn/builder/Tensor.h"

namespace firn {

Index choose(const Scalar &condition, const Index &a, const Index &b);

/// Counts a negative index from the end.
Index wrapNegative(const Index &index, const Index &size);

/// The same for an axis, which is checked.
Index checkAxis(const Index &axis, int64_t rank);

/// `sizes[axis]`, for an axis that has been checked.
Index pick(Indices sizes, const Index &axis);
/// `sizes` with the one at `axis` replaced.
Shape replaceAtAxis(Indices sizes, const Index &axis, const Index &size);

} // namespace firn

#endif
