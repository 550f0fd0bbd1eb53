// Broadcasting, for sizes that may be known only at run time.

#include "dialects/firn/builder/Elementwise.h"

using namespace mlir;
using namespace firn;

static Index broadcastSizes(const Index &a, const Index &b) {
  if (a == b || b == 1)
    return a;
  if (a == 1)
    return b;
  auto check = [&] {
    require(equal(a, b) | equal(a, 1) | equal(b, 1),
            "cannot broadcast shapes with the sizes {} and {}", {a, b});
  };
  if (a.getConstant() || b.getConstant()) {
    check();
    return a.getConstant() ? a : b;
  }

  TensorBuilder &builder = TensorBuilder::get();
  Value left = builder.emit(a), right = builder.emit(b);
  if (auto found = builder.broadcasts.find({left, right});
      found != builder.broadcasts.end()) {
    if (!builder.isVisible(found->second.checkedIn)) {
      found->second.checkedIn = builder.getInsertionBlock();
      check();
    }
    return found->second.size;
  }
  check();
  Block *here = builder.getInsertionBlock();
  // The size is the same in every iteration of a loop that neither is from.
  OpBuilder::InsertionGuard guard(builder);
  builder.leaveFor(builder.getHome(a * b));
  Index size = toIndex(select(equal(a, 1), b, a));
  // The result absorbs both, so that a residual connection adds no new size.
  Value values[] = {left, right, builder.emit(size)};
  for (Value first : values)
    for (Value second : values)
      builder.broadcasts.insert({{first, second}, {size, here}});
  return size;
}

Shape firn::broadcastShapes(Indices a, Indices b) {
  if (a.size() < b.size())
    std::swap(a, b);
  Shape shape(a);
  for (auto [size, other] : llvm::zip(llvm::reverse(shape), llvm::reverse(b)))
    size = broadcastSizes(size, other);
  return shape;
}

Shape firn::broadcastIndices(Indices indices, Indices from, Indices to) {
  Shape result(indices.take_back(from.size()));
  for (auto [index, size, full] :
       llvm::zip(result, from, to.take_back(from.size())))
    if (size != full)
      index *= max(min(size - 1, Index(1)), Index(0));
  return result;
}

Tensor firn::broadcastTo(const Tensor &x, Indices shape) {
  if (llvm::equal(x.getShape(), shape))
    return x;
  if (x.getRank() > std::ssize(shape))
    refuse("cannot broadcast " + describe(x.getShape()) + " to " +
           describe(shape));
  for (auto [size, full] :
       llvm::zip(llvm::reverse(x.getShape()), llvm::reverse(shape)))
    require(equal(size, full) | equal(size, 1),
            "cannot broadcast a size of {} to {}", {size, full});
  return map(shape, [&](Indices at) {
    return x(broadcastIndices(at, x.getShape(), shape));
  });
}

Tensor firn::convert(const Tensor &x, DType type) {
  if (x.getType() == type)
    return x;
  return elementwise([&](const Scalar &v) { return convert(v, type); }, x);
}
