// The elements of a list that an op reads or writes.

#ifndef FIRN_PASSES_LOWER_OBJECTS_POSITIONS_H
#define FIRN_PASSES_LOWER_OBJECTS_POSITIONS_H

#include "passes/lower/rules/CheckedIndices.h"

namespace firn {

/// One position, or a vector of them. A tensor of the elements there has the
/// shape `getShape()`, followed by that of an element.
class Positions {
public:
  static Positions at(const Index &position);
  /// The first `count`.
  static Positions upTo(const Index &count);
  /// Sees through a range from 0, which is how graphs stack and unstack.
  static Positions of(const Tensor &indices);

  Indices getShape() const { return shape; }
  bool isSingle() const { return shape.empty(); }
  bool mayRepeat() const { return bool(indices.getValue()); }
  bool isUpTo(const Index &count) const {
    return !isSingle() && !mayRepeat() && shape[0] == count;
  }

  /// The length of the shortest list that has them all.
  Index getEnd() const;
  /// Must precede any use of the positions.
  void check(const Index &count);
  Index operator()(Indices at) const;

private:
  Shape shape;
  Index first;
  Tensor indices;
  std::optional<CheckedIndices> checked;
};

} // namespace firn

#endif
