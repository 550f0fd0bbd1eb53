// The runtime's sorting and hashing, as tensor expressions. Each gives int32
// positions, through which a rule reads its values in whatever dtype.

#ifndef FIRN_PASSES_LOWER_RULES_ORDERING_H
#define FIRN_PASSES_LOWER_RULES_ORDERING_H

#include "dialects/firn/builder/Tensor.h"

namespace firn {

/// Checks that an int32 can hold any position in a dimension of this size.
void checkPositionsFit(const Index &size);

/// Where the `k` largest elements of each row along the last axis are, largest
/// first and equals in their order. The caller has checked `k`.
Tensor findLargest(const Tensor &x, const Index &k);
/// Where the element of each row is that has `n` larger ones before it.
Tensor findNthLargest(const Tensor &x, const Index &n);

struct DistinctRows {
  /// Numbers the distinct rows of a matrix, in order of first appearance.
  explicit DistinctRows(const Tensor &matrix);

  Index count;
  /// The number of each row.
  Tensor numbers;
  /// The first row that has each number. Only `count` elements are set.
  Tensor firsts;
};

} // namespace firn

#endif
