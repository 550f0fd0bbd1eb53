// Resampling boxes of images, and the gradients of that.

#include "passes/lower/rules/Channels.h"
#include "passes/lower/rules/CheckedIndices.h"
#include "passes/lower/rules/Rounding.h"

namespace firn {

namespace {
/// Where one pixel of a crop lies on one axis of its image.
struct Sample {
  Sample(const Scalar &coordinate, const Index &size)
      : isInside((coordinate >= 0) & (coordinate <= toFloat(size - 1))),
        fraction(coordinate - floor(coordinate)) {
    Scalar x = select(isInside, coordinate, 0);
    pixels = {toIndex(convert(floor(x), dtype::int32())),
              toIndex(convert(ceil(x), dtype::int32()))};
    // float32 can round the last pixel's coordinate up.
    for (Index &pixel : pixels)
      pixel = min(pixel, size - 1);
  }

  Scalar getWeight(const Index &side) const {
    return select(equal(side, 0), 1 - fraction, fraction);
  }

  Scalar isInside, fraction;
  Shape pixels;
};

struct Crops {
  /// The boxes and the numbers of their images are inputs `first` and the next.
  Crops(Node &node, unsigned first, Indices imageShape, Indices size)
      : imageShape(imageShape), count(node.input(first, 2).getSize(0)),
        boxes(expectShape(node.input(first), {count, 4}, "the boxes")),
        images(expectShape(node.input(first + 1), count, "box_ind"),
               imageShape[0], "box index"),
        shape(checkShape(join({count, size, imageShape[3]}))) {
    bool isNearest =
        node.choice("method", {"bilinear", "nearest"}, "bilinear") == "nearest";
    sides = isNearest ? 1 : 2;
    for (int64_t axis : {0, 1}) {
      Index from = imageShape[axis + 1], to = size[axis];
      require((from > 0) & (to > 0),
              "cannot crop {} pixels to {}: both sizes must be positive",
              {from, to});
      Tensor exact = map({count, to}, [&](Indices at) {
        Scalar low = boxes(at[0], axis), high = boxes(at[0], axis + 2);
        Scalar last = toFloat(from - 1);
        Scalar step = (high - low) * last / toFloat(to - 1);
        return select(to > 1, low * last + toFloat(at[1]) * step,
                      (low + high) * 0.5 * last);
      });
      // A coordinate outside must stay there, however near it is.
      auto snap = [&](const Scalar &x) {
        return select(Sample(x, from).isInside, roundAway(x), x);
      };
      coordinates.push_back(isNearest ? elementwise(snap, exact) : exact);
    }
  }

  /// `at` is an index of the crops.
  Sample sample(Indices at, int64_t axis) const {
    return {coordinates[axis](at[0], at[axis + 1]), imageShape[axis + 1]};
  }

  Shape imageShape;
  Index count;
  Tensor boxes;
  CheckedIndices images;
  Shape shape;
  /// The pixels on each axis that a sample is made of.
  int64_t sides;
  Tensors coordinates;
};

/// The four pixels around one element of a crop.
struct Cell {
  Cell(const Crops &crops, Indices at)
      : y(crops.sample(at, 0)), x(crops.sample(at, 1)),
        number(crops.images(at[0])), channel(at[3]) {}

  Scalar isInside() const { return y.isInside & x.isInside; }
  Shape locate(int64_t row, int64_t column) const {
    return {number, y.pixels[row], x.pixels[column], channel};
  }

  Sample y, x;
  Index number, channel;
};
} // namespace

static Tensor cropAndResize(Node &node) {
  Tensor image = convert(node.input(0, 4), dtype::float32());
  Crops crops(node, 1, image.getShape(),
              getSizes(node.input(3), 2, "crop_size"));
  Tensor magnitudes = elementwise([](const Scalar &x) { return abs(x); },
                                  toVector(crops.boxes));
  require(reduceMax(magnitudes, /*axes=*/-1, DropDims).at(0) < HUGE_VAL,
          "the boxes must be finite");
  double outside = node.attr<double>("extrapolation_value", 0);
  return map(crops.shape, [&](Indices at) {
    Cell cell(crops, at);
    if (crops.sides == 1)
      return select(cell.isInside(), image(cell.locate(0, 0)), outside);
    auto across = [&](int64_t row) {
      Scalar left = image(cell.locate(row, 0));
      return lerp(left, image(cell.locate(row, 1)), cell.x.fraction);
    };
    Scalar top = across(0), bottom = across(1);
    return select(cell.isInside(), lerp(top, bottom, cell.y.fraction), outside);
  });
}

static Tensor cropAndResizeGradImage(Node &node) {
  Tensor gradient = node.input(0, 4);
  Crops crops(node, 1, getSizes(node.input(3), 4, "image_size"),
              getSpatial(gradient.getShape()));
  gradient = expectShape(gradient, crops.shape, "grads");
  Tensor sums =
      update(splat(crops.imageShape, toFloat(0)), crops.shape,
             /*ordered=*/{0, 1, 2}, [&](Indices at, Destination &out) {
               Cell cell(crops, at);
               out.onlyIf(cell.isInside(), [&] {
                 for (int64_t row : llvm::seq(crops.sides))
                   for (int64_t column : llvm::seq(crops.sides)) {
                     Shape place = cell.locate(row, column);
                     out.store(place, out.current(place) +
                                          gradient(at) * cell.y.getWeight(row) *
                                              cell.x.getWeight(column));
                   }
               });
             });
  return convert(sums, node.getOutputType());
}

static Tensor cropAndResizeGradBoxes(Node &node) {
  node.choice("method", {"bilinear"}, "bilinear");
  Tensor gradient = node.input(0, 4);
  Tensor image = convert(node.input(1, 4), dtype::float32());
  Crops crops(node, 2, image.getShape(), getSpatial(gradient.getShape()));
  gradient = expectShape(gradient, crops.shape, "grads");

  // For each axis, the gradients of a box's low and high edge.
  Tensors edges;
  for (int64_t axis : {0, 1})
    edges.push_back(map({crops.count, 2, 1}, [&](Indices edge) {
      Indices pixels = Indices(crops.shape).drop_front();
      return reduce(Reduction::Sum, pixels, [&](Indices pixel) {
        Shape at = join({edge[0], pixel});
        Cell cell(crops, at);
        auto rise = [&](int64_t side) {
          return axis == 0
                     ? image(cell.locate(1, side)) - image(cell.locate(0, side))
                     : image(cell.locate(side, 1)) -
                           image(cell.locate(side, 0));
        };
        Scalar slope =
            lerp(rise(0), rise(1), (axis == 0 ? cell.x : cell.y).fraction);
        Scalar share =
            select(pixels[axis] > 1,
                   toFloat(pixel[axis]) / toFloat(pixels[axis] - 1), 0.5);
        return select(cell.isInside(),
                      gradient(at) * slope * (image.getSize(axis + 1) - 1) *
                          select(equal(edge[1], 0), 1 - share, share),
                      0);
      });
    }));
  return reshape(concat(edges, 2), {crops.count, 4});
}

void addCropsRules(RuleTable &rules) {
  rules.add("CropAndResize", "T, float32, int32, int32 -> float32",
            cropAndResize);
  rules.add("CropAndResizeGradImage", "float32, float32, int32, int32 -> T",
            cropAndResizeGradImage);
  rules.add("CropAndResizeGradBoxes", "float32, T, float32, int32 -> float32",
            cropAndResizeGradBoxes);
}

} // namespace firn
