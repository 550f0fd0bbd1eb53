// Sparse tensors as rules take and give them, and the order of their entries.

#ifndef FIRN_PASSES_LOWER_RULES_SPARSETENSOR_H
#define FIRN_PASSES_LOWER_RULES_SPARSETENSOR_H

#include "passes/lower/Node.h"
#include "passes/lower/rules/Grouping.h"

namespace firn {

/// What the manual says of each op that reads a SparseTensor.
constexpr llvm::StringLiteral sparseRankLimit =
    "The dense rank must be known at compile time.";

struct SparseTensor {
  /// Checks the shapes of a node's inputs against each other. The coordinates
  /// themselves are not checked.
  static SparseTensor read(Node &node, unsigned indices, unsigned values,
                           unsigned shape);
  static SparseTensor read(Node &node, unsigned first) {
    return read(node, first, first + 1, first + 2);
  }
  /// Every element of `x`, as an entry.
  static SparseTensor fromDense(const Tensor &x);

  Index getCount() const { return values.getCount(); }
  int64_t getRank() const { return std::ssize(shape); }
  Tensors getParts() const;

  /// In a body: one coordinate of an entry.
  Index getIndex(const Index &entry, const Index &axis) const {
    return toIndex(indices(entry, axis));
  }
  /// The coordinates along some axes, as a matrix.
  Tensor getColumns(llvm::ArrayRef<int64_t> axes) const;

  void checkBounds() const;
  SparseTensor sort() const;

  Tensor indices, values;
  Shape shape;
};

/// Checks that the rows of a matrix of coordinates are distinct and rise. Their
/// width is a constant.
void checkOrder(const Tensor &indices);

/// The `count` slices of `x` whose numbers, all in range, begin `positions`.
Tensor takeRows(const Tensor &x, const Tensor &positions, const Index &count);

/// Numbers the distinct rows of an int64 matrix in rising order. A vector of
/// strings counts as one column.
struct SortedRows {
  explicit SortedRows(const Tensor &rows);

  /// The rows by their numbers.
  Grouping getGroups() const { return groupBy(numbers, count); }
  /// For each number, the slice of `x` at the first row that has it.
  Tensor takeDistinct(const Tensor &x) const {
    return takeRows(x, firsts, count);
  }

  Index count;
  /// The rows in rising order, and equal ones in their own.
  Tensor order;
  Tensor numbers, firsts;
};

} // namespace firn

#endif
