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
/// transformed input beyond this is convolved directly.
static constexpr double maxMagnitude = 1 << 20;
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
  Rewriter(ConvOp conv, ArrayRef<int64_t> sides, const Epilogue &epilogue);
  Tensor run(const Target &target);

private:
  int64_t chooseBand(const Target &target) const;
  /// The first output of a tile.
  Shape locate(const Index &number) const;
  /// A matrix of `band` rows for each product.
  Tensor makeMatrices(const Index &columns) const;

  Tensor transformFilters();
  Tensor transformInputs(const Index &first);
  Index findOutliers(const Tensor &patches);
  Tensor multiply(const Tensor &patches, const Tensor &weights);
  Shape getPoint(const Index &number, Indices place, const Index &feature);
  Tensor transformOutputs(const Tensor &sums, const Tensor &destination,
                          const Index &first, const Index &count);
  Tensor convolvePlainly(const Tensor &destination, const Index &first,
                         const Index &count);

  ConvOp conv;
  const Epilogue &epilogue;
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
                   const Epilogue &epilogue)
    : conv(conv), epilogue(epilogue), input(conv.getInput()),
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

int64_t Rewriter::chooseBand(const Target &target) const {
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

Tensor Rewriter::makeMatrices(const Index &columns) const {
  // An odd number of lines keeps the matrices out of each other's cache sets.
  constexpr int64_t line = 16;
  Index size = (floorDiv(ceilDiv(band * columns, line), 2) * 2 + 1) * line;
  return uninitialized({products, size}, input.getType());
}

Tensor Rewriter::transformFilters() {
  Tensor filter(conv.getFilter());
  return update(
      uninitialized({products, channels, features}, input.getType()),
      {channels, features}, {}, [&](Indices at, Destination &out) {
        Box taps =
            gather(Indices(filter.getShape()).drop_back(2), [&](Indices tap) {
              return convert(filter(join({tap, at})), dtype::float64());
            });
        for (auto [number, value] :
             llvm::enumerate(transformFilter(axes, taps)))
          out.store(join({Index(number), at}), convert(value, input.getType()));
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
  return update(makeMatrices(channels), {band, channels}, {}, transform);
}

/// 1 if the band has an element that the transforms must not see, else 0.
Index Rewriter::findOutliers(const Tensor &patches) {
  Shape ends = llvm::map_to_vector<4>(
      patch, [](const Index &side) { return min(side, Index(2)); });
  Tensor found = map({}, [&](Indices) {
    return reduce(
        Reduction::Max, join({ends, band * channels}), [&](Indices at) {
          Shape corner;
          for (auto [end, side] : llvm::zip(at, patch))
            corner.push_back(end * (side - 1));
          return bitcast(abs(patches(linearize(corner, patch), at.back())),
                         dtype::int32());
        });
  });
  Scalar largest = bitcast(found.at(0), dtype::float32());
  Index isOutlier =
      toIndex(convert(!(largest <= maxMagnitude), dtype::int64()));
  return max(min(isOutlier, Index(1)), Index(0));
}

Tensor Rewriter::multiply(const Tensor &patches, const Tensor &weights) {
  return update(makeMatrices(features), {products, band, features}, {},
                [&](Indices at, Destination &out) {
                  Scalar sum = reduce(Reduction::Sum, channels, [&](Indices k) {
                    Scalar element = patches(at[0], at[1] * channels + k[0]);
                    return element * weights(at[0], k[0], at[2]);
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
  Index points = product(pointsOfTile);
  auto convolve = [&](Indices at, Destination &out) {
    Shape point =
        getPoint(first + at[0], delinearize(at[1], pointsOfTile), at[2]);
    Scalar exists = Scalar(1).as(dtype::boolean());
    for (auto [index, extent] : llvm::zip(point, extents))
      exists = exists & (index < extent);
    auto read = [&](Indices within) {
      Shape output;
      for (auto [index, step, offset] :
           llvm::zip(point, epilogue.getSteps(), within))
        output.push_back(index * step + offset);
      return convolveDirectly(conv, input, Tensor(conv.getFilter()), output);
    };
    out.onlyIf(exists, [&] { epilogue.apply(point, read, out); });
  };
  // Ordered loops get no register tile, whose code would hardly ever run.
  return update(destination, {count, points, features}, {0, 1}, convolve);
}

Tensor Rewriter::run(const Target &target) {
  band = chooseBand(target);
  Index tiles = product(grid);
  Tensor weights = transformFilters();
  auto runBand = [&](const Index &number, const Tensor &destination) {
    Index first = number * band;
    Index count = floorMod(tiles, band) == 0 ? band : min(band, tiles - first);
    Tensor patches = transformInputs(first);
    Index isOutlier = findOutliers(patches);
    Tensor result =
        transformOutputs(multiply(patches, weights), destination, first, count);
    return convolvePlainly(result, first, count * isOutlier);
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
      Rewriter(conv, sides, epilogue).run(target).getValue());
  // A later convolution must see the new users of its result, and only those.
  root->erase();
}

namespace {
struct Winograd : firn::cpu::impl::WinogradBase<Winograd> {
  using Base::Base;

  void runOnOperation() override {
    std::optional<Target> target =
        reportAt(getOperation(), Target::get(triple, cpu));
    if (!target)
      return signalPassFailure();
    for (ConvOp conv : getOpsOutsideBodies<ConvOp>(getOperation()))
      if (auto sides =
              conv->getAttrOfType<DenseI64ArrayAttr>(convolutionTileAttr))
        rewrite(conv, sides.asArrayRef(), *target);
    eraseDeadCode(getOperation().front());
  }
};
} // namespace
