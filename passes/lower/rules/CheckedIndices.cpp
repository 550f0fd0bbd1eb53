// Checks of indices that come from data, and of the shapes that go with them.

#include "passes/lower/rules/CheckedIndices.h"

#include "dialects/firn/builder/Layout.h"
#include "dialects/firn/builder/Reductions.h"
#include "dialects/tf/DType.h"

using namespace mlir;
using namespace firn;

Tensor firn::expectIntegers(const Tensor &x, StringRef what) {
  if (x.getType().isInteger() && !isBool(x.getType()))
    return x;
  refuse(what + " must be integers, not " + tf::getDTypeName(x.getType()));
  return uninitialized(x.getShape(), dtype::int32());
}

Shape firn::checkPrefix(Indices shape, Indices prefix, StringRef what) {
  if (shape.size() < prefix.size()) {
    refuse("the shape of " + what + " must begin with " + describe(prefix) +
           ", but is " + describe(shape));
    return {};
  }
  for (auto [axis, expected] : llvm::enumerate(prefix))
    checkEqual(shape[axis], expected,
               ("dimension " + Twine(axis) + " of " + what +
                " has the size {}, but must have the size {}")
                   .str());
  return Shape(shape.drop_front(prefix.size()));
}

void firn::checkSameShape(Indices shape, Indices expected, StringRef what) {
  if (shape.size() != expected.size())
    refuse("the shape of " + what + " must be " + describe(expected) +
           ", but is " + describe(shape));
  checkPrefix(shape, expected, what);
}

Tensor firn::toVector(const Tensor &x) { return reshape(x, x.getCount()); }

Index firn::getSizeArgument(const Tensor &x, StringRef what) {
  Index size = toIndex(getScalar(expectIntegers(x, what), what));
  require(size >= 0, (what + " must not be negative, but is {}").str(), size);
  return checkShape(size).front();
}

Index firn::getLeast(const Tensor &x, const Index &bound) {
  return min(toIndex(reduce(Reduction::Min, toVector(x), 0, DropDims).at(0)),
             bound);
}

Index firn::getGreatest(const Tensor &x, const Index &bound) {
  return max(toIndex(reduceMax(toVector(x), 0, DropDims).at(0)), bound);
}

/// Read as unsigned, a negative index is larger than any other, so a single
/// maximum finds an index that is out of range on either side.
static void checkRange(Indices extents, Element index, const Index &limit,
                       StringRef what) {
  Tensor worst = map({}, [&](Indices) {
    DType type;
    Scalar largest = reduce(Reduction::Max, extents, [&](Indices at) {
      Scalar value = index(at);
      type = value.getType();
      return convert(value,
                     dtype::unsignedInteger(type.getIntOrFloatBitWidth()));
    });
    return convert(largest, type);
  });
  Index value = toIndex(worst.at(0));
  require(equal(product(extents), 0) | inRange(value, limit),
          (what + " {} is out of range [0, {})").str(), {value, limit});
}

/// Constants are folded without the checks that precede them, so even a checked
/// index is kept inside its tensor.
static Index confine(const Scalar &index, const Index &limit) {
  return max(min(toIndex(index), limit - 1), Index(0));
}

void firn::checkIndices(const Tensor &x, const Index &limit, StringRef what) {
  Tensor indices = expectIntegers(x, "the indices");
  checkRange(
      indices.getCount(), [&](Indices at) { return indices.at(at[0]); }, limit,
      what);
}

CheckedIndices::CheckedIndices(const Tensor &indices, const Index &limit,
                               StringRef what)
    : indices(indices), limit(limit) {
  checkIndices(indices, limit, what);
}

Index CheckedIndices::operator()(Indices at) const {
  return confine(indices(at), limit);
}

Coordinates::Policy Coordinates::getPolicy(Node &node) {
  return node.choice("bad_indices_policy", {"DEFAULT", "ERROR", "IGNORE", ""},
                     "DEFAULT") == "IGNORE"
             ? Skip
             : Fail;
}

Coordinates::Coordinates(const Tensor &x, Indices target, Policy policy)
    : indices(expectIntegers(x, "the indices")), target(target),
      policy(policy) {
  std::optional<int64_t> last = x.getSize(-1).getConstant();
  if (!last)
    refuse("the last size of the indices must be known at compile time",
           "give the input that they come from a fixed last size with --input");
  else if (*last > std::ssize(target))
    refuse("indices of " + Twine(*last) +
           " coordinates do not fit a tensor of shape " + describe(target));
  if (TensorBuilder::get().failed())
    return;
  depth = *last;
  list = removeAt(x.getShape(), x.getRank() - 1);
  if (policy == Fail)
    for (int64_t axis : llvm::seq(depth))
      checkRange(
          product(list),
          [&](Indices at) { return indices.at(at[0] * depth + axis); },
          target[axis], ("in dimension " + Twine(axis) + ", index").str());
}

Shape Coordinates::operator()(Indices at) const {
  return llvm::map_to_vector<4>(llvm::seq(depth), [&](int64_t axis) {
    return confine(indices(join({at, Index(axis)})), target[axis]);
  });
}

Scalar Coordinates::isValid(Indices at) const {
  Scalar valid = Scalar(true).as(dtype::boolean());
  if (policy == Skip)
    for (int64_t axis : llvm::seq(depth))
      valid = valid &
              inRange(toIndex(indices(join({at, Index(axis)}))), target[axis]);
  return valid;
}
