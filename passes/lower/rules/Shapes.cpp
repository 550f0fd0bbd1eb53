// Ops that read a shape, compute with shapes, or give a tensor another one.

#include "passes/lower/RuleTable.h"
#include "passes/lower/objects/Objects.h"
#include "passes/lower/rules/SizeChoices.h"

namespace firn {

static Tensors shapes(Node &node) {
  return llvm::map_to_vector<1>(node.inputs(), [&](const Tensor &x) {
    const auto *datasets = Objects::get().find<Dataset>(x);
    Shape shape = datasets && datasets->stacked ? Shape{*datasets->stacked}
                                                : Shape(unbox(x).getShape());
    return fromIndices(shape, node.getOutputType());
  });
}

static Tensor size(Node &node) {
  return fromScalar(Scalar(node.input(0).getCount()).as(node.getOutputType()));
}

static Tensor rank(Node &node) {
  return fromScalar(Scalar(node.input(0).getRank()).as(dtype::int32()));
}

//===----------------------------------------------------------------------===//
// Reshapes
//===----------------------------------------------------------------------===//

static Index productOfNonZero(Indices sizes) {
  Index result = 1;
  for (const Index &size : sizes)
    result *= max(size, Index(1));
  return result;
}

/// The size that -1 stands for beside the sizes `given`. If one of those is 0,
/// TensorFlow leaves the zeros out of both shapes before it divides.
static Index inferSize(Indices input, Indices given) {
  Index count = product(input), known = product(given);
  if (known.getBounds().min > 0)
    return floorDiv(count, known);
  Index ifEmpty = floorDiv(productOfNonZero(input), productOfNonZero(given));
  Index quotient = floorDiv(count, known);
  if (known == 0 || quotient * known != count)
    return choose(equal(known, 0), ifEmpty, quotient);
  // The quotient is a plain product of sizes, which later ops reason with.
  require(notEqual(known, 0) | equal(quotient, ifEmpty),
          "the size -1 is ambiguous for this empty tensor: it may be {} or {}",
          {quotient, ifEmpty});
  return quotient;
}

static Tensor reshapeTo(Node &node) {
  Tensor x = node.input(0);
  if (node.input(1).getRank() > 1)
    refuse("the shape must be a vector");
  Shape shape = getIndices(node.input(1), "the shape");

  // Beside a constant -1, no other size can be -1.
  bool isSettled = llvm::is_contained(shape, Index(-1));
  llvm::SmallVector<Scalar> isOpen;
  Index open = 0;
  for (Index &size : shape) {
    isOpen.push_back(isSettled ? Scalar(size == -1).as(dtype::boolean())
                               : equal(size, -1));
    open += choose(isOpen.back(), 1, 0);
    size = choose(isOpen.back(), 1, size);
  }
  require(open <= 1, "only one size may be -1, but {} are", open);

  // Sizes that divide the input's have passed every check as part of it.
  Index count = x.getCount(), known = product(shape);
  if (!llvm::all_of(shape, std::mem_fn(&Index::isNonNegative)) || count == 0 ||
      floorDiv(count, known) * known != count)
    shape = checkShape(shape);
  if (open != 0) {
    Index missing = inferSize(x.getShape(), shape);
    for (auto [size, condition] : llvm::zip(shape, isOpen))
      size = choose(condition, missing, size);
  }
  checkEqual(count, product(shape),
             ("cannot reshape {} elements to a shape of {} elements, " +
              describe(getIndices(node.input(1), "the shape"))));
  return TensorBuilder::get().failed() ? x : reshape(x, shape);
}

static Tensor expandDims(Node &node) {
  Tensor x = node.input(0);
  Index axis =
      checkAxis(toIndex(getScalar(node.input(1), "the axis")), x.getRank() + 1);
  Shape shape = join({Index(1), x.getShape()});
  for (auto [number, size] : llvm::enumerate(x.getShape()))
    shape[number] = choose(axis > number, size, shape[number]);
  return reshape(x, replaceAtAxis(shape, axis, 1));
}

static Tensor squeeze(Node &node) {
  Tensor x = node.input(0);
  Integers axes = node.attr<Integers>("squeeze_dims", {});
  for (int64_t &axis : axes)
    axis = x.getAxis(axis);
  Shape shape;
  for (auto [axis, size] : llvm::enumerate(x.getShape())) {
    if (axes.empty() ? size == 1 : llvm::is_contained(axes, int64_t(axis))) {
      require(equal(size, 1), "cannot squeeze axis {}, whose size is {}",
              {axis, size});
      continue;
    }
    if (axes.empty())
      require(notEqual(size, 1),
              "axis {} has the size 1, so the rank would depend on the input; "
              "name the axes to squeeze, or give the input a fixed shape",
              Index(axis));
    shape.push_back(size);
  }
  return TensorBuilder::get().failed() ? x : reshape(x, shape);
}

//===----------------------------------------------------------------------===//
// Broadcasts
//===----------------------------------------------------------------------===//

static Shape getShapeInput(Node &node, unsigned number) {
  return getIndices(node.input(number, 1), "a shape");
}

static Tensor broadcastInput(Node &node) {
  return broadcastTo(node.input(0), checkShape(getShapeInput(node, 1)));
}

static Tensor broadcastArgs(Node &node) {
  return fromIndices(
      broadcastShapes(getShapeInput(node, 0), getShapeInput(node, 1)),
      node.getOutputType());
}

/// The axes whose entry in `mask` holds, in order.
static Tensor listAxes(llvm::ArrayRef<Scalar> mask, DType type) {
  Shape axes(mask.size()), listed;
  Index count = 0;
  for (auto [axis, isListed] : llvm::enumerate(mask)) {
    axes = replaceAtAxis(axes, count, axis);
    count += listed.emplace_back(choose(isListed, 1, 0));
  }
  Tensor list = slice(fromIndices(axes, type), Index(0), count);
  TensorBuilder::get().axisMasks[list.getValue()] = listed;
  return list;
}

/// For each operand, the axes on which its size is 1; none for equal shapes.
static Tensors broadcastGradientArgs(Node &node) {
  Shape a = getShapeInput(node, 0), b = getShapeInput(node, 1);
  size_t rank = broadcastShapes(a, b).size();
  Scalar differ = Scalar(a.size() != b.size()).as(dtype::boolean());
  for (auto [x, y] : llvm::zip(a, b))
    differ = differ | notEqual(x, y);

  Tensors results;
  for (const Shape &shape : {a, b}) {
    llvm::SmallVector<Scalar> mask;
    for (const Index &size : join({Shape(rank - shape.size(), 1), shape}))
      mask.push_back(differ & equal(size, 1));
    results.push_back(listAxes(mask, node.getOutputType()));
  }
  return results;
}

void addShapesRules(RuleTable &rules) {
  rules.add("Shape", "T -> out_type=int32", shapes).withHandles();
  rules.add("ShapeN", "N*T -> N*out_type=int32", shapes).withStrings();
  rules.add("Size", "T -> out_type=int32", size).withStrings();
  rules.add("Rank", "T -> int32", rank).withStrings();
  rules.add("Reshape", "T, Tshape=int32 -> T", reshapeTo)
      .withStrings()
      .limit("Where run-time sizes of 0 make -1 ambiguous, the call may fail.");
  rules.add("ExpandDims", "T, Tdim=int32 -> T", expandDims).withStrings();
  rules.add("Squeeze", "T -> T", squeeze)
      .withStrings()
      .limit("Without axes, no run-time size may be 1.");
  rules.add("BroadcastTo", "T, Tidx=int32 -> T", broadcastInput).withStrings();
  rules.add("BroadcastArgs", "T, T -> T=int32", broadcastArgs);
  rules.add("BroadcastGradientArgs", "T, T -> r0:T=int32, r1:T=int32",
            broadcastGradientArgs);
}

} // namespace firn
