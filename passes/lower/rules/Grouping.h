// Combining the rows that belong to one group.

#ifndef FIRN_PASSES_LOWER_RULES_GROUPING_H
#define FIRN_PASSES_LOWER_RULES_GROUPING_H

#include "dialects/firn/builder/Tensor.h"

namespace firn {

/// Puts each of `rows` rows in one of `count` groups.
struct Grouping {
  /// Combines, in order, the elements `term({row, within...})` of each group's
  /// rows with `initial`, in its dtype. The result has the shape [count,
  /// slice...].
  Tensor reduce(Reduction kind, Indices slice, const Scalar &initial,
                Element term) const;
  /// How many rows each group has.
  Tensor getSizes(DType type) const;
  /// The rows, none of which may be left out, by group and in their order
  /// within it. `starts` holds the number of rows in the groups before each.
  Tensor sort(const Tensor &starts) const;

  Index rows, count;
  /// A row whose group is outside [0, count) is left out.
  std::function<Index(const Index &)> groupOf;
};

/// Groups the elements of `ids`, in row-major order, by their values.
Grouping groupBy(const Tensor &ids, const Index &count);

} // namespace firn

#endif
