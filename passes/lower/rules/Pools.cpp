// Pooling, and its gradients.

#include "passes/lower/rules/Pool.h"

namespace firn {

Pool::Pool(Node &node, const Format &format, Indices imageShape, Indices taps,
           const Steps &steps)
    : Sliding(node, format, imageShape, taps, steps) {
  // A short window is faster with a size that is known, and some idle taps.
  constexpr int64_t shortWindow = 64;
  for (auto [window, size, count] : llvm::zip(windows, inputs, outputs)) {
    if (window.size.getBounds().max <= shortWindow ||
        window.low + window.high == 0)
      continue;
    Index travel = max(count - 1, Index(0)) * window.stride;
    Index low = min(window.low, travel);
    window.size = max(min(window.size - window.low, size) + low, Index(1));
    window.low = low;
    window.high = max(travel + window.size - low - size, Index(0));
  }
}

Pool Pool::read(Node &node, const Format &format, Indices imageShape) {
  Shape taps(Axes(readSteps(node, format, "ksize")));
  return {node, format, imageShape, taps, {readSteps(node, format, "strides")}};
}

/// Whether a pass of its own along `axis` halves the taps that an output takes.
static bool gainsFromPass(const Pool &pool, size_t axis) {
  auto getTaps = [](const Window &window) {
    return double(window.size.getBounds().max);
  };
  // Along the other axes, that pass visits every position of the image.
  double otherTaps = 1, positions = 1;
  for (size_t other : llvm::seq(axis + 1, pool.windows.size())) {
    std::optional<int64_t> size = pool.inputs[other].getConstant();
    std::optional<int64_t> count = pool.outputs[other].getConstant();
    otherTaps *= getTaps(pool.windows[other]);
    positions *= size && count > 0 ? double(*size) / double(*count)
                                   : double(pool.windows[other].stride);
  }
  double taps = getTaps(pool.windows[axis]);
  return 2 * (taps * positions + otherTaps) < taps * otherTaps;
}

Tensor Pool::combine(Reduction kind, Tensor image, Adjustment adjust) const {
  auto takePass = [&](const Pool &pool) {
    return map(pool.getOutputShape(image.getSize(-1)), [&](Indices at) {
      return adjust(
          pool.reduceTaps(kind, getSpatial(at), [&](Indices, Indices sources) {
            return adjust(image(movedTo(at, sources)));
          }));
    });
  };
  // Stored sums of 16 bits would be rounded.
  bool mayStore =
      kind != Reduction::Sum || getElementBytes(image.getType()) > 2;
  Pool rest = *this;
  for (size_t axis = 0; mayStore && axis < windows.size(); ++axis) {
    if (!gainsFromPass(rest, axis))
      continue;
    Pool pass = rest;
    pass.windows.assign(windows.size(), {});
    pass.outputs = rest.inputs;
    std::swap(pass.windows[axis], rest.windows[axis]);
    rest.inputs[axis] = pass.outputs[axis] = outputs[axis];
    image = takePass(pass);
  }
  return takePass(rest);
}

Index Pool::countTaps(Indices positions) const {
  Index count = 1;
  for (auto [window, position, size] : llvm::zip(windows, positions, inputs)) {
    Index begin = window.getSource(position, 0), end = begin + window.size;
    count *= (window.high == 0 ? end : min(end, size)) -
             (window.low == 0 ? begin : max(begin, Index(0)));
  }
  return count;
}

template <int64_t rank> static Tensor avgPool(Node &node) {
  Format format = Format::read(node, rank);
  Tensor image = format.input(node, 0);
  Pool pool = Pool::read(node, format, image.getShape());
  Tensor sums = pool.combine(Reduction::Sum, image);
  return format.fromChannelsLast(map(sums.getShape(), [&](Indices at) {
    return expectFloat(sums(at)) / pool.countTaps(getSpatial(at));
  }));
}

template <int64_t rank> static Tensor avgPoolGrad(Node &node) {
  Format format = Format::read(node, rank);
  Shape shape = format.inputShape(node, 0);
  Pool pool = Pool::read(node, format, shape);
  Tensor gradient = expectShape(format.input(node, 1),
                                pool.getOutputShape(shape.back()), "grad");
  Tensor shares = map(gradient.getShape(), [&](Indices at) {
    return expectFloat(gradient(at)) / pool.countTaps(getSpatial(at));
  });
  return format.fromChannelsLast(pool.mapImage(shape.back(), [&](Indices at) {
    return pool.sumCovering(getSpatial(at), [&](Indices, Indices positions) {
      return shares(movedTo(at, positions));
    });
  }));
}

//===----------------------------------------------------------------------===//
// Max pools
//===----------------------------------------------------------------------===//

namespace {
/// `ksize` and `strides`, with the channels last.
struct MaxPoolSteps {
  /// The V2 ops take them as two more inputs, after `images` others.
  MaxPoolSteps(Node &node, const Format &format, unsigned images) {
    auto read = [&](llvm::StringRef name, unsigned number) {
      return checkSteps(number < node.inputs().size()
                            ? getIntegers(node.input(number), name)
                            : node.attr<Integers>(name),
                        format, name);
    };
    taps = read("ksize", images);
    strides = read("strides", images + 1);
  }

  Pool over(Node &node, const Format &format, const Tensor &image) const {
    return {node,
            format,
            image.getShape(),
            Shape(Axes(getSpatialSteps(taps, "ksize"))),
            {getSpatialSteps(strides, "strides")}};
  }

  Integers taps, strides;
};
} // namespace

static Tensor maxOverChannels(Node &node, const Tensor &image,
                              const MaxPoolSteps &steps) {
  node.ignore({"padding", "explicit_paddings"});
  int64_t size = steps.taps.back();
  if (steps.taps != steps.strides ||
      llvm::count(steps.taps, 1) != image.getRank() - 1)
    refuse("a pool over the channels must have 'strides' equal to 'ksize', and "
           "span no other dimension");
  Index depth = image.getSize(-1), count = floorDiv(depth, Index(size));
  require(equal(count * size, depth),
          "a window of {} does not divide the {} channels", {size, depth});
  Shape split = join({Indices(image.getShape()).drop_back(), {count, size}});
  return reduceMax(reshape(image, split), /*axes=*/-1, DropDims);
}

/// NaN is passed over. Padding counts as the least finite number.
static Tensor maxOverVolumes(const Pool &pool, const Tensor &image,
                             const Index &volume) {
  Scalar least = getIdentity(Reduction::Max, image.getType());
  return map(pool.getOutputShape(image.getSize(-1)), [&](Indices at) {
    Scalar greatest = pool.reduceTaps(Reduction::Max, getSpatial(at),
                                      [&](Indices, Indices sources) {
                                        Scalar x = image(movedTo(at, sources));
                                        return select(x > least, x, least);
                                      });
    return select(pool.countTaps(getSpatial(at)) < volume,
                  raiseToFinite(greatest), greatest);
  });
}

template <int64_t rank> static Tensor maxPool(Node &node) {
  Format format = Format::read(node, rank);
  Tensor image = format.input(node, 0);
  MaxPoolSteps steps(node, format, 1);
  if (steps.taps.back() > 1)
    return format.fromChannelsLast(maxOverChannels(node, image, steps));
  Pool pool = steps.over(node, format, image);
  if (rank == 5)
    return format.fromChannelsLast(
        maxOverVolumes(pool, image, product(Shape(Axes(steps.taps)))));
  return format.fromChannelsLast(
      pool.combine(Reduction::Max, image, raiseToFinite));
}

/// For each window, the row-major offset within one plane of the image of its
/// first greatest element. A window that holds only padding gets the plane's
/// size.
static Tensor findMaxima(const Pool &pool, const Tensor &image) {
  auto getOffset = [&](Indices, Indices sources) {
    return linearize(sources, pool.inputs);
  };
  return map(pool.getOutputShape(image.getSize(-1)), [&](Indices at) {
    Shape first = pool.getSources(getSpatial(at), Shape(pool.inputs.size()));
    for (Index &source : first)
      source = max(source, Index(0));
    // No comparison with a NaN holds, so it wins if and only if it is first.
    auto getRank = [&](Indices, Indices sources) {
      Scalar x = image(movedTo(at, sources));
      Scalar ofNaN = select(equal(getOffset({}, sources), getOffset({}, first)),
                            getIdentity(Reduction::Min, x.getType()),
                            getIdentity(Reduction::Max, x.getType()));
      return select(isNaN(x), ofNaN, x);
    };
    return pool.findMaximum(getSpatial(at), getRank, getOffset,
                            product(pool.inputs));
  });
}

/// The elements of `image` at the offsets that `findMaxima` gave.
static Tensor takeAt(const Tensor &image, const Tensor &offsets) {
  Tensor planes =
      reshape(image, {image.getSize(0), product(getSpatial(image.getShape())),
                      image.getSize(-1)});
  return map(offsets.getShape(), [&](Indices at) {
    return loadOr(planes, movedTo(at, toIndex(offsets(at))), 0);
  });
}

static Tensors maxPoolWithArgmax(Node &node) {
  Format format{4};
  Tensor image = format.input(node, 0);
  Pool pool = Pool::read(node, format, image.getShape());
  Index depth = image.getSize(-1);
  Index batchStride = node.attr<bool>("include_batch_in_index", false)
                          ? product(pool.inputs) * depth
                          : Index(0);
  Tensor offsets = findMaxima(pool, image);
  return {takeAt(image, offsets), map(offsets.getShape(), [&](Indices at) {
            return convert(offsets(at), node.getOutputType(1)) * depth +
                   (at.front() * batchStride + at.back());
          })};
}

static Tensor maxPoolGrad(Node &node) {
  Format format = Format::read(node, 4);
  Tensor image = format.input(node, 0);
  Pool pool = MaxPoolSteps(node, format, 3).over(node, format, image);
  Tensor offsets = findMaxima(pool, image);
  expectShape(format.input(node, 1), offsets.getShape(), "orig_output");
  Tensor gradient =
      expectShape(format.input(node, 2), offsets.getShape(), "grad");
  return format.fromChannelsLast(
      pool.mapImage(image.getSize(-1), [&](Indices at) {
        Index own = linearize(getSpatial(at), pool.inputs);
        return pool.sumCovering(
            getSpatial(at), [&](Indices, Indices positions) {
              Shape window = movedTo(at, positions);
              return select(equal(offsets(window), own), gradient(window), 0);
            });
      }));
}

/// In three dimensions, each element that is about the greatest gets the whole
/// gradient.
static Tensor maxPool3DGrad(Node &node) {
  constexpr double nearness = 1e-5;
  Format format = Format::read(node, 5);
  Tensor image = format.input(node, 0);
  Pool pool = Pool::read(node, format, image.getShape());
  Shape shape = pool.getOutputShape(image.getSize(-1));
  Tensor maxima = expectShape(format.input(node, 1), shape, "orig_output");
  Tensor gradient = expectShape(format.input(node, 2), shape, "grad");
  return format.fromChannelsLast(pool.mapImage(shape.back(), [&](Indices at) {
    Scalar x = loadOr(image, at, 0);
    return pool.sumCovering(getSpatial(at), [&](Indices, Indices positions) {
      Shape window = movedTo(at, positions);
      return select(abs(x - maxima(window)) < nearness, gradient(window), 0);
    });
  }));
}

template <int64_t rank> static Tensor maxPoolGradGrad(Node &node) {
  Format format = Format::read(node, rank);
  Tensor image = format.input(node, 0);
  Pool pool = MaxPoolSteps(node, format, 3).over(node, format, image);
  Tensor offsets = findMaxima(pool, image);
  expectShape(format.input(node, 1), offsets.getShape(), "orig_output");
  Tensor gradient =
      expectShape(format.input(node, 2), image.getShape(), "grad");
  return format.fromChannelsLast(takeAt(gradient, offsets));
}

static Tensor maxPoolGradWithArgmax(Node &node) {
  Format format{4};
  Tensor image = format.input(node, 0);
  Pool pool = Pool::read(node, format, image.getShape());
  Shape shape = pool.getOutputShape(image.getSize(-1));
  Tensor gradient = expectShape(node.input(1), shape, "grad");
  Tensor argmax = expectShape(node.input(2), shape, "argmax");
  bool includesBatch = node.attr<bool>("include_batch_in_index", false);
  Index size = product(pool.inputs) * image.getSize(-1);
  Tensor sums = update(
      splat({pool.batch, size}, Scalar(0).as(image.getType())), shape,
      /*ordered=*/{1, 2, 3}, [&](Indices at, Destination &out) {
        Index given = toIndex(argmax(at));
        Index offset = includesBatch ? given - at[0] * size : given;
        require(inRange(offset, size), "the argmax {} is out of range", given);
        out.onlyIf(inRange(offset, size), [&] {
          Shape place = {at[0], offset};
          out.store(place, out.current(place) + gradient(at));
        });
      });
  return reshape(sums, image.getShape());
}

void addPoolsRules(RuleTable &rules) {
  constexpr llvm::StringRef constantSteps =
      "`ksize` and `strides` must be known at compile time.";
  rules.add("AvgPool", "T -> T", avgPool<4>);
  rules.add("AvgPool3D", "T -> T", avgPool<5>);
  rules.add("AvgPoolGrad", "int32, T -> T", avgPoolGrad<4>);
  rules.add("AvgPool3DGrad", "int32, T -> T", avgPoolGrad<5>);
  rules.add("MaxPool", "T -> T", maxPool<4>);
  rules.add("MaxPoolV2", "T, int32, int32 -> T", maxPool<4>)
      .limit(constantSteps);
  rules.add("MaxPool3D", "T -> T", maxPool<5>);
  rules.add("MaxPoolWithArgmax", "T -> output:T, argmax:Targmax=int64",
            maxPoolWithArgmax);
  rules.add("MaxPoolGrad", "T, T, T -> T", maxPoolGrad);
  rules.add("MaxPoolGradV2", "T, T, T, int32, int32 -> T", maxPoolGrad)
      .limit(constantSteps);
  rules.add("MaxPool3DGrad", "TInput, TInput, T -> T", maxPool3DGrad);
  rules.add("MaxPoolGradWithArgmax", "T, T, Targmax -> T",
            maxPoolGradWithArgmax);
  rules.add("MaxPoolGradGrad", "T, T, T -> T", maxPoolGradGrad<4>);
  rules
      .add("MaxPoolGradGradV2", "T, T, T, int32, int32 -> T",
           maxPoolGradGrad<4>)
      .limit(constantSteps);
  rules.add("MaxPool3DGradGrad", "T, T, T -> T", maxPoolGradGrad<5>);
}

} // namespace firn
