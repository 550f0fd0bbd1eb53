// Ragged rows: a vector of values, cut into consecutive runs.

#ifndef FIRN_PASSES_LOWER_RULES_ROWSPLITS_H
#define FIRN_PASSES_LOWER_RULES_ROWSPLITS_H

#include "passes/lower/rules/SparseTensor.h"

namespace firn {

/// Where each row starts, and where the last one ends. The splits begin with 0
/// and never fall.
class RowSplits {
public:
  /// For an int64 vector that is known to be valid.
  explicit RowSplits(const Tensor &splits) : splits(splits) {}
  /// For a vector that is not, and that must cover exactly `values` values.
  static RowSplits check(const Tensor &splits, const Index &values);
  /// `length(row)` is not negative.
  static RowSplits fromLengths(const Index &rows, Element length);
  /// Checks that the row of each value is in range, and that they never fall.
  static RowSplits fromRowIds(const Tensor &ids, const Index &rows);
  static RowSplits uniform(const Index &rows, const Index &length);

  Index getRows() const { return max(splits.getCount() - 1, Index(0)); }
  Index getTotal() const;
  Index getLongest() const;
  /// The splits as int32 or int64.
  Tensor get(DType type) const;

  /// These two are for a body.
  Index getStart(const Index &row) const { return toIndex(splits(row)); }
  Index getLength(const Index &row) const {
    return getStart(row + 1) - getStart(row);
  }

  /// The row of each value.
  Tensor getRowIds() const;
  /// A vector with `element({row, position in it})` for each value.
  Tensor mapValues(Element element) const;

private:
  Tensor splits;
};

/// Values whose first dimension is cut into rows, which may be cut again.
struct RaggedTensor {
  /// From `count` inputs of splits, outermost first, and then one of values.
  static RaggedTensor read(Node &node, unsigned count);

  /// The least shape that holds every row, without the values' own dimensions.
  Shape getBounds() const;
  SparseTensor toSparse() const;
  /// Cuts or pads the rows to `bounds`. `padding` is broadcast to one value.
  Tensor toDense(Indices bounds, const Tensor &padding) const;

  /// Outermost first; at least one.
  llvm::SmallVector<RowSplits, 2> levels;
  Tensor values;
};

} // namespace firn

#endif
