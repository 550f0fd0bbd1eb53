// Indices that come from data, and so cannot be trusted.

#ifndef FIRN_PASSES_LOWER_RULES_CHECKEDINDICES_H
#define FIRN_PASSES_LOWER_RULES_CHECKEDINDICES_H

#include "passes/lower/Node.h"

namespace firn {

/// Refuses anything but a tensor of integers.
Tensor expectIntegers(const Tensor &x, llvm::StringRef what);

/// Checks that `shape` begins with `prefix`, and returns the rest of it. `what`
/// names the owner of `shape`.
Shape checkPrefix(Indices shape, Indices prefix, llvm::StringRef what);
void checkSameShape(Indices shape, Indices expected, llvm::StringRef what);

Tensor toVector(const Tensor &x);

/// A size that is given as a tensor of one element.
Index getSizeArgument(const Tensor &x, llvm::StringRef what);

/// The least and the greatest of `bound` and the elements of `x`.
Index getLeast(const Tensor &x, const Index &bound);
Index getGreatest(const Tensor &x, const Index &bound);

/// Checks that every element is in [0, limit). `what` names one of them.
void checkIndices(const Tensor &indices, const Index &limit,
                  llvm::StringRef what);

/// Indices into a dimension of size `limit`. They are checked in a pass of
/// their own, which leaves the loops that use them free of checks.
class CheckedIndices {
public:
  CheckedIndices(const Tensor &indices, const Index &limit,
                 llvm::StringRef what = "index");
  Index operator()(Indices at) const;

private:
  Tensor indices;
  Index limit;
};

/// The indices of GatherNd and ScatterNd: along its last axis, `indices` holds
/// coordinates in the first dimensions of a tensor of shape `target`.
class Coordinates {
public:
  enum Policy : bool { Fail, Skip };
  /// From the attribute `bad_indices_policy`.
  static Policy getPolicy(Node &node);

  Coordinates(const Tensor &indices, Indices target, Policy policy = Fail);

  /// The shape of `indices` less its last axis, and that of what each selects.
  Indices getListShape() const { return list; }
  Indices getSliceShape() const { return Indices(target).drop_front(depth); }

  /// The coordinates at an index of the list, and whether they may be used.
  Shape operator()(Indices at) const;
  Scalar isValid(Indices at) const;

private:
  Tensor indices;
  Shape target, list;
  int64_t depth = 0;
  Policy policy;
};

} // namespace firn

#endif
