// Projective transforms of images, with which Keras rotates, zooms and shifts.

#include "passes/lower/rules/Channels.h"
#include "passes/lower/rules/Rounding.h"

namespace firn {

static Scalar truncate(const Scalar &x) {
  return applyMath<mlir::math::TruncOp>(x);
}

/// Where a coordinate that may lie outside [0, size - 1] reads.
static Scalar bringInside(const Scalar &x, const Scalar &size,
                          llvm::StringRef mode) {
  if (mode == "CONSTANT")
    return x;
  Scalar last = size - 1, below = x, above = x;
  if (mode == "REFLECT") {
    Scalar rest = x - 2 * size * truncate(x / (2 * size));
    below = select(rest < -size, rest + 2 * size, -rest - 1);
    above = select(rest >= size, 2 * size - rest - 1, rest);
  } else if (mode == "WRAP") {
    below = x + size * (truncate(-x / last) + 1);
    above = x - size * truncate(x / last);
  }
  Scalar moved = select(x < 0, below, select(x > last, above, x));
  return select(size > 1, clamp(moved, 0, last), 0);
}

static Tensor projectiveTransform(Node &node) {
  Tensor given = node.input(0, 4), transforms = node.input(1, 2);
  DType type = given.getType(), real = type.isF64() ? type : dtype::float32();
  Tensor images = convert(given, real);
  Index count = transforms.getSize(0);
  checkEqual(transforms.getSize(1), 8, "a transform has {} numbers, not {}");
  require(equal(count, 1) | equal(count, images.getSize(0)),
          "there are {} transforms for {} images", {count, images.getSize(0)});
  Shape size = getSizes(node.input(2), 2, "output_shape");
  require((size[0] > 0) & (size[1] > 0), "output_shape must be positive");
  bool isNearest =
      node.choice("interpolation", {"NEAREST", "BILINEAR"}) == "NEAREST";
  llvm::StringRef mode = node.choice(
      "fill_mode", {"CONSTANT", "REFLECT", "WRAP", "NEAREST"}, "CONSTANT");
  Scalar fill = node.inputs().size() > 3 ? node.input(3, 0)() : toFloat(0);
  fill = convert(convert(fill, type), real);

  Shape shape = checkShape(join({images.getSize(0), size, images.getSize(3)}));
  if (TensorBuilder::get().failed())
    return {};
  return map(shape, [&](Indices at) {
    Index own = min(at[0], count - 1);
    auto project = [&](int64_t row) {
      return transforms(own, 3 * row) * toFloat(at[2]) +
             transforms(own, 3 * row + 1) * toFloat(at[1]) +
             (row < 2 ? transforms(own, 3 * row + 2) : toFloat(1));
    };
    Scalar scale = project(2);
    Scalar y =
        bringInside(project(1) / scale, toFloat(images.getSize(1)), mode);
    Scalar x =
        bringInside(project(0) / scale, toFloat(images.getSize(2)), mode);
    auto read = [&](const Scalar &row, const Scalar &column) {
      return loadOr(images,
                    {at[0], toIndex(convert(row, dtype::int32())),
                     toIndex(convert(column, dtype::int32())), at[3]},
                    fill);
    };
    auto blend = [&](const Scalar &place, auto readAt) {
      Scalar low = floor(place);
      Scalar first = convert(low + 1 - place, real) * readAt(low);
      return first + convert(place - low, real) * readAt(low + 1);
    };
    Scalar value = isNearest ? read(roundAway(y), roundAway(x))
                             : blend(y, [&](const Scalar &row) {
                                 return blend(x, [&](const Scalar &column) {
                                   return read(row, column);
                                 });
                               });
    return convert(select(equal(scale, 0), fill, value), type);
  });
}

void addWarpsRules(RuleTable &rules) {
  rules.add("ImageProjectiveTransformV2", "dtype, float32, int32 -> dtype",
            projectiveTransform);
  rules.add("ImageProjectiveTransformV3",
            "dtype, float32, int32, float32 -> dtype", projectiveTransform);
}

} // namespace firn
