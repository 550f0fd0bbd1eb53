// Writes a convolution as Winograd's: for a band of tiles at a time, the input
// transform, one matrix product for each element of a patch, and the output
// transform with the epilogue. A band stays in the second cache throughout.

#include "compiler/cpu/Passes.h"
#include "compiler/cpu/winograd/Epilogue.h"
#include "compiler/cpu/winograd/Transforms.h"
#include "dialects/firn/DeadCode.h"
#include "dialects/firn/builder/Convolution.h"
#include "dialects/firn/builder/Layout.h"
#include "dialects/firn/builder/Strips.h"

namespace firn::cpu {
#define GEN_PASS_DEF_WINOGRAD
#include "compiler/cpu/Passes.h.inc"
} // namespace firn::cpu

using namespace mlir;
using namespace firn;
using namespace firn::cpu;

/// The transforms mix neighbours, so NaN, an infinity or the rounding error of
/// an outlier would reach outputs that do not depend on it. A band with a
/// tile beyond this size, or this many times another's, is convolved directly.
static constexpr double maxMagnitude = 1 << 20, maxRatio = 1 << 8;
/// Fewer tiles leave the products waiting for their weights, and more gain
/// nothing.
static constexpr int64_t minBand = 16, maxBand = 64;
/// Fewer tiles away from the border do not repay code without guards.
static constexpr int64_t minInnerTiles = 8;

/// Calls `body` at each index of a box of constant sizes.
static void unroll(Indices box, function_ref<void(Indices)> body) {
  for (int64_t offset : llvm::seq(product(box).getConstantTerm()))
    body(delinearize(offset, box));
}

static Box gather(Indices box, Element element) {
  Box elements;
  unroll(box, [&](Indices at) { elements.push_back(element(at)); });
  return elements;
}

namespace {
/// Shapes here have the dimensions of the result, but for the last.
class Rewriter {
public:
  Rewriter(ConvOp conv, ArrayRef<int64_t> sides, const Epilogue &epilogue,
           const Target &target);
  Tensor run();

private:
  int64_t chooseBand() const;
  /// The first output of a tile.
  Shape locate(const Index &number) const;
  /// A matrix for each product.
  Tensor makeMatrices(const Index &rows, const Index &columns) const;

  Tensor transformFilters();
  Tensor transformInputs(const Index &first);
  Scalar suitsTransforms();
  Scalar isEven(const Tensor &patches);
  Tensor multiply(const Tensor &patches, const Tensor &weights);
  Shape getPoint(const Index &number, Indices place, const Index &feature);
  Tensor transformOutputs(const Tensor &sums, const Tensor &destination,
                          const Index &first, const Index &count);
  Tensor convolvePlainly(const Tensor &destination, const Index &first,
                         const Index &count);

  ConvOp conv;
  const Epilogue &epilogue;
  const Target &target;
  Tensor input;
  SmallVector<WinogradAxis> axes;
  Shape tile{1}, patch{1}, dilations{1}, low{0};
  /// The epilogue's points in a tile, and in all.
  Shape pointsOfTile, extents;
  /// For each dimension the tiles of one phase of the dilation, then the
  /// phases.
  Shape grid;
  Index channels, features, products, band;
};
} // namespace

Rewriter::Rewriter(ConvOp conv, ArrayRef<int64_t> sides,
                   const Epilogue &epilogue, const Target &target)
    : conv(conv), epilogue(epilogue), target(target), input(conv.getInput()),
      extents(epilogue.getExtents()), features(extents.pop_back_val()) {
  for (auto [axis, side] : llvm::enumerate(sides)) {
    axes.push_back({side, conv.getFilter().getType().getDimSize(axis)});
    tile.emplace_back(side);
    patch.emplace_back(axes.back().getPatch());
    dilations.emplace_back(conv.getDilations()[axis]);
    low.emplace_back(conv.getStaticPadding()[2 * axis]);
  }
  products = product(patch);
  channels = conv.getFilter().getType().getDimSize(sides.size());
  for (auto [side, step, dilation, extent] :
       llvm::zip(tile, epilogue.getSteps(), dilations, extents)) {
    pointsOfTile.push_back(floorDiv(side, step));
    grid.append({ceilDiv(extent, pointsOfTile.back() * dilation), dilation});
  }
}

int64_t Rewriter::chooseBand() const {
  int64_t matrices = products.getConstantTerm() * int64_t(sizeof(float));
  int64_t in = channels.getConstantTerm(), out = features.getConstantTerm();
  int64_t tileBytes = matrices * (in + std::max(in, out));
  int64_t weightBytes = matrices * in * out;
  int64_t most = std::clamp((target.l2Bytes * 5 / 8 - weightBytes) / tileBytes,
                            minBand, maxBand);
  // Weights that leave the cache pass once for each band.
  if (weightBytes > target.l2Bytes)
    most = std::max(most, weightBytes / tileBytes);

  // Bands of one size, in an even number, for the tiles of one image at least.
  int64_t tiles = product(grid).getConstant().value_or(
      product(Indices(grid).drop_front()).getConstant().value_or(0));
  if (tiles <= most)
    return tiles ? tiles : most;
  return llvm::divideCeilSigned(tiles,
                                2 * llvm::divideCeilSigned(tiles, 2 * most));
}

Shape Rewriter::locate(const Index &number) const {
  Shape at = delinearize(number, grid), first;
  for (auto [axis, side] : llvm::enumerate(pointsOfTile))
    first.push_back(at[2 * axis] * side * dilations[axis] + at[2 * axis + 1]);
  return first;
}

Tensor Rewriter::makeMatrices(const Index &rows, const Index &columns) const {
  Index size = target.padStride((rows * columns).getConstantTerm());
  return uninitialized({products, size}, input.getType());
}

Tensor Rewriter::transformFilters() {
  Tensor filter(conv.getFilter());
  return update(
      makeMatrices(channels, features), {channels, features}, {},
      [&](Indices at, Destination &out) {
        Box taps =
            gather(Indices(filter.getShape()).drop_back(2), [&](Indices tap) {
              return convert(filter(join({tap, at})), dtype::float64());
            });
        for (auto [number, value] :
             llvm::enumerate(transformFilter(axes, taps)))
          out.store({Index(number), at[0] * features + at[1]},
                    convert(value, input.getType()));
      });
}

Tensor Rewriter::transformInputs(const Index &first) {
  auto transform = [&](Indices at, Destination &out) {
    // The last band is filled up with copies of the last tile.
    Index number = first + at[0];
    if (floorMod(product(grid), band) != 0)
      number = min(number, product(grid) - 1);
    Shape corner = locate(number);
    Scalar isInside = Scalar(1).as(dtype::boolean());
    for (auto [axis, start] : llvm::enumerate(corner)) {
      start = start * epilogue.getSteps()[axis] - low[axis];
      isInside =
          isInside & inRange(start, input.getSize(int64_t(axis)) -
                                        (patch[axis] - 1) * dilations[axis]);
    }
    auto store = [&](function_ref<Scalar(Indices)> read) {
      Box elements = gather(patch, [&](Indices place) {
        Shape source = corner;
        for (auto [index, within, dilation] :
             llvm::zip(source, place, dilations))
          index += within * dilation;
        return read(join({source, at[1]}));
      });
      for (auto [plane, value] :
           llvm::enumerate(transformInput(axes, elements)))
        out.store({plane, at[0] * channels + at[1]}, value);
    };
    Index inner = 1;
    for (size_t axis : llvm::seq<size_t>(1, corner.size()))
      inner *= patch[axis] == 1 ? 1 : max(grid[2 * axis] - 2, Index(0));
    if (inner.getBounds().max < minInnerTiles && !isInside.getInteger())
      isInside = Scalar(0).as(dtype::boolean());
    out.onlyIf(isInside, [&] { store([&](Indices at) { return input(at); }); });
    out.onlyIf(!isInside, [&] {
      store([&](Indices source) { return loadOr(input, source, 0); });
    });
  };
  return update(makeMatrices(band, channels), {band, channels}, {}, transform);
}

/// Whether the filter is finite, and no mask or count, whose sums must be
/// exact.
Scalar Rewriter::suitsTransforms() {
  Tensor filter(conv.getFilter());
  auto test = [&](function_ref<Scalar(const Scalar &)> holds) {
    return map({}, [&](Indices) {
             return reduce(Reduction::Min, filter.getCount(), [&](Indices at) {
               return convert(holds(filter.at(at[0])), dtype::int32());
             });
           }).at(0) > 0;
  };
  Scalar isFinite =
      test([](const Scalar &x) { return abs(x) <= maxMagnitude; });
  Scalar isWhole = test([](const Scalar &x) { return equal(floor(x), x); });
  Scalar isFlat = test([&](const Scalar &x) { return equal(x, filter.at(0)); });
  return isFinite & !isWhole & !isFlat;
}

/// Whether the tiles of the band are finite and of a size. That of a tile is
/// the largest of its corners, which see each input, and of its smoothest
/// element.
Scalar Rewriter::isEven(const Tensor &patches) {
  Shape ends = llvm::map_to_vector<4>(
      patch, [](const Index &side) { return min(side, Index(2)); });
  auto getBits = [](const Scalar &x) {
    return bitcast(abs(x), dtype::int32());
  };
  Tensor sizes = map(band, [&](Indices number) {
    return reduce(Reduction::Max, channels, [&](Indices channel) {
      auto read = [&](Indices place) {
        return getBits(patches(linearize(place, patch),
                               number[0] * channels + channel[0]));
      };
      Scalar size = read(
          llvm::map_to_vector(ends, [](const Index &end) { return end - 1; }));
      unroll(ends, [&](Indices at) {
        Shape corner;
        for (auto [end, side] : llvm::zip(at, patch))
          corner.push_back(end * (side - 1));
        size = max(size, read(corner));
      });
      return size;
    });
  });
  Tensor verdict = mapWithoutEvaluating({}, [&](Indices) {
    Scalar most = reduce(Reduction::Max, band, sizes);
    Scalar least = reduce(Reduction::Min, band, [&](Indices number) {
      Scalar size = sizes(number);
      return select(equal(size, 0), most, size);
    });
    most = bitcast(most, dtype::float32());
    return (most <= maxMagnitude) &
           (most <= bitcast(least, dtype::float32()) * maxRatio);
  });
  return verdict.at(0);
}

Tensor Rewriter::multiply(const Tensor &patches, const Tensor &weights) {
  return update(makeMatrices(band, features), {products, band, features}, {},
                [&](Indices at, Destination &out) {
                  Scalar sum = reduce(Reduction::Sum, channels, [&](Indices k) {
                    Scalar element = patches(at[0], at[1] * channels + k[0]);
                    return element * weights(at[0], k[0] * features + at[2]);
                  });
                  out.store({at[0], at[1] * features + at[2]},
                            asContraction(sum));
                });
}

/// The epilogue's point at a place in a tile.
Shape Rewriter::getPoint(const Index &number, Indices place,
                         const Index &feature) {
  Shape point = locate(number);
  for (auto [index, within, dilation] : llvm::zip(point, place, dilations))
    index += within * dilation;
  return join({point, feature});
}

Tensor Rewriter::transformOutputs(const Tensor &sums, const Tensor &destination,
                                  const Index &first, const Index &count) {
  auto transform = [&](Indices at, Destination &out) {
    Box outputs =
        transformOutput(axes, gather(products, [&](Indices number) {
                          return sums(number[0], at[0] * features + at[1]);
                        }));
    unroll(pointsOfTile, [&](Indices place) {
      Shape point = getPoint(first + at[0], place, at[1]);
      Scalar exists = Scalar(1).as(dtype::boolean());
      for (auto [axis, extent] : llvm::enumerate(extents))
        // In the last tile, the places up to the remainder are still inside.
        if (Index last = floorMod(extent - 1, pointsOfTile[axis]);
            dilations[axis] != 1 || !(last - place[axis]).isNonNegative())
          exists = exists & (point[axis] < extent);
      auto read = [&](Indices within) {
        Shape output;
        for (auto [index, step, offset] :
             llvm::zip(place, epilogue.getSteps(), within))
          output.push_back(index * step + offset);
        return outputs[linearize(output, tile).getConstantTerm()];
      };
      out.onlyIf(exists, [&] { epilogue.apply(point, read, out); });
    });
  };
  return update(destination, {count, features}, {}, transform);
}

Tensor Rewriter::convolvePlainly(const Tensor &destination, const Index &first,
                                 const Index &count) {
  Shape window(epilogue.getSteps());
  Indices outer = Indices(pointsOfTile).drop_back();
  auto convolve = [&](Indices at, Destination &out) {
    Shape point = getPoint(first + at[0],
                           join({delinearize(at[1], outer), at[2]}), at[3]);
    Scalar exists = Scalar(1).as(dtype::boolean());
    for (auto [index, extent] : llvm::zip(point, extents))
      exists = exists & (index < extent);
    // The sums stay outside the guard, so that the points of a row share them.
    Box sums = gather(window, [&](Indices within) {
      Shape output = point;
      for (auto [index, extent, step, offset] :
           llvm::zip(output, extents, window, within))
        index = min(index, extent - 1) * step + offset;
      return convolveDirectly(conv, input, Tensor(conv.getFilter()), output);
    });
    auto read = [&](Indices within) {
      return sums[linearize(within, window).getConstantTerm()];
    };
    out.onlyIf(exists, [&] { epilogue.apply(point, read, out); });
  };
  // Only a row of a tile is worth the code of a register tile, and no pool is.
  SmallVector<int64_t> ordered{0, 1};
  if (product(window) != 1)
    ordered.push_back(2);
  return update(destination,
                {count, product(outer), pointsOfTile.back(), features}, ordered,
                convolve);
}

Tensor Rewriter::run() {
  band = chooseBand();
  Index tiles = product(grid);
  Tensor weights = transformFilters();
  Scalar isSuitable = suitsTransforms();
  auto runBand = [&](const Index &number, const Tensor &destination) {
    Index first = number * band;
    Index count = floorMod(tiles, band) == 0 ? band : min(band, tiles - first);
    Tensor patches = transformInputs(first);
    Index redo =
        toIndex(convert(!(isSuitable & isEven(patches)), dtype::int64()));
    Tensor result =
        transformOutputs(multiply(patches, weights), destination, first, count);
    return convolvePlainly(result, first,
                           count * max(min(redo, Index(1)), Index(0)));
  };
  return inStrips(epilogue.makeDestination(), ceilDiv(tiles, band), runBand);
}

static void rewrite(ConvOp conv, ArrayRef<int64_t> sides,
                    const Target &target) {
  // The outputs of a dilated tile are not next to each other, as a pool's are.
  SmallVector<int64_t> window{1};
  for (auto [side, dilation] : llvm::zip(sides, conv.getDilations()))
    window.push_back(dilation == 1 ? side : 1);
  window.push_back(1);
  Epilogue epilogue(conv, window);
  Operation *root = epilogue.getRoot();
  TensorBuilder builder(root);
  builder.setLoc(conv.getLoc());
  root->getResult(0).replaceAllUsesWith(
      Rewriter(conv, sides, epilogue, target).run().getValue());
  // A later convolution must see the new users of its result, and only those.
  root->erase();
}

namespace {
struct Winograd : OnTarget<firn::cpu::impl::WinogradBase<Winograd>> {
  using OnTarget::OnTarget;

  void runOn(const Target &target) override {
    for (ConvOp conv : getOpsOutsideBodies<ConvOp>(getOperation()))
      if (auto sides =
              conv->getAttrOfType<DenseI64ArrayAttr>(convolutionTileAttr))
        rewrite(conv, sides.asArrayRef(), target);
    eraseDeadCode(getOperation().front());
  }
};
} // namespace
