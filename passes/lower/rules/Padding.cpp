// Padding with a value, or with a mirror image.

#include "passes/lower/RuleTable.h"
#include "passes/lower/rules/Margins.h"

namespace firn {

Margins::Margins(const Tensor &matrix, int64_t axes, llvm::StringRef what)
    : low(axes), high(axes) {
  if (matrix.getRank() != 2) {
    refuse(what + " must be a matrix, not of shape " +
           describe(matrix.getShape()));
    return;
  }
  require(equal(matrix.getSize(0), axes) & equal(matrix.getSize(1), 2),
          (what + " must have the shape [{}, 2], not [{}, {}]").str(),
          {axes, matrix.getSize(0), matrix.getSize(1)});
  auto read = [&](int64_t offset) {
    Index amount = toIndex(matrix.at(offset));
    require(inRange(amount, maxElements),
            (what + " must be from 0 to 2^36, not {}").str(), amount);
    return TensorBuilder::get().failed() ? 0 : max(amount, Index(0));
  };
  for (int64_t axis : llvm::seq(axes)) {
    low[axis] = read(2 * axis);
    high[axis] = read(2 * axis + 1);
  }
}

Shape Margins::grow(Indices shape) const {
  Shape result(shape);
  for (auto [size, before, after] : llvm::zip(result, low, high))
    size += before + after;
  return checkShape(result);
}

Shape Margins::shrink(Indices shape) const {
  Shape result(shape);
  for (auto [size, before, after] : llvm::zip(result, low, high)) {
    require(before + after <= size, "cannot cut {} and {} from a size of {}",
            {before, after, size});
    size = max(size - before - after, Index(0));
  }
  return result;
}

static Tensor padWithValue(Node &node) {
  Tensor x = node.input(0);
  Margins margins(node.input(1), x.getRank(), "paddings");
  margins.grow(x.getShape());
  Scalar value =
      node.inputs().size() > 2 ? node.input(2, 0)() : Scalar(0).as(x.getType());
  return pad(x, margins.low, margins.high, value);
}

/// How many elements at an edge the mirror image leaves out.
static int64_t checkMirror(Node &node, const Margins &margins, Indices inner) {
  int64_t skipped = node.choice("mode", {"REFLECT", "SYMMETRIC"}) == "REFLECT";
  for (auto [size, low, high] : llvm::zip(inner, margins.low, margins.high))
    require(max(low, high) <= max(size - skipped, Index(0)),
            "cannot mirror {} elements of an axis of size {}",
            {max(low, high), size});
  return skipped;
}

static Tensor mirrorPad(Node &node) {
  Tensor x = node.input(0);
  Margins margins(node.input(1), x.getRank(), "paddings");
  int64_t skipped = checkMirror(node, margins, x.getShape());
  Shape shape = margins.grow(x.getShape());
  if (shape == x.getShape())
    return x;
  return map(shape, [&](Indices at) {
    Shape source(at);
    for (auto [index, size, low, high] :
         llvm::zip(source, x.getShape(), margins.low, margins.high)) {
      if (low != 0)
        index = max(index - low, low - 1 + skipped - index);
      if (high != 0)
        index = min(index, 2 * size - 1 - skipped - index);
    }
    return x(source);
  });
}

/// Folds the margins back, one axis at a time.
static Tensor mirrorPadGrad(Node &node) {
  Tensor dy = node.input(0);
  Margins margins(node.input(1), dy.getRank(), "paddings");
  Shape shape = margins.shrink(dy.getShape());
  int64_t skipped = checkMirror(node, margins, shape);
  for (int64_t axis : llvm::seq(dy.getRank())) {
    Index size = shape[axis], low = margins.low[axis];
    Index high = margins.high[axis];
    if (low + high == 0)
      continue;
    dy = map(replaceAt(dy.getShape(), axis, size), [&](Indices at) {
      auto read = [&](const Index &i) { return dy(replaceAt(at, axis, i)); };
      auto readIf = [&](const Scalar &exists, const Index &i) {
        return when(exists, [&] { return read(i); }, Scalar(0));
      };
      // The distances of this element's images from the two edges.
      Index before = at[axis] - skipped, after = size - 1 - skipped - at[axis];
      return read(low + at[axis]) +
             readIf(inRange(before, low), low - 1 - before) +
             readIf(inRange(after, high), low + size + after);
    });
  }
  return dy;
}

void addPaddingRules(RuleTable &rules) {
  rules.add("Pad", "T, Tpaddings=int32 -> T", padWithValue).withStrings();
  rules.add("PadV2", "T, Tpaddings=int32, T -> T", padWithValue).withStrings();
  rules.add("MirrorPad", "T, Tpaddings=int32 -> T", mirrorPad).withStrings();
  rules.add("MirrorPadGrad", "T, Tpaddings=int32 -> T", mirrorPadGrad);
}

} // namespace firn
