// Winograd's F(2x2, 3x3): 16 products for a tile of four outputs, in place of
// 36. With d a 4x4 patch and g the filter, the tile is
//
//     A' [(G g G') * (B' d B)] A
//
// where the products, summed over channels, are 16 matrix products. Every
// coefficient is 0, 1 or 1/2, so the error is that of the plain sum.

#include "passes/fusion/Winograd.h"

#include "dialects/firn/Constness.h"
#include "dialects/firn/DeadCode.h"
#include "dialects/firn/OwnPoint.h"
#include "dialects/firn/builder/Layout.h"
#include "dialects/firn/builder/Reductions.h"
#include "passes/Passes.h"

namespace firn {
#define GEN_PASS_DEF_WINOGRAD
#include "passes/Passes.h.inc"
} // namespace firn

using namespace mlir;
using namespace firn;

static constexpr int64_t taps = 3, tileSide = 2,
                         patchSide = tileSide + taps - 1;
static constexpr int64_t patchSize = patchSide * patchSide;

/// With fewer channels the transforms cost more than the products that they
/// save, and with fewer outputs the larger weights do. Measured on Zen 5.
static constexpr int64_t minChannels = 32, minOutputs = 49;
/// The most tiles that one pass over the weights serves.
static constexpr int64_t bandTiles = 128;
/// An epilogue is copied for each output of a tile.
static constexpr int64_t maxEpilogueOps = 64;
/// The transforms mix neighbours, so NaN, an infinity or the rounding error of
/// an outlier would reach outputs that do not depend on it. An input with an
/// element beyond this is convolved directly.
static constexpr double maxMagnitude = 1 << 20;

using Line = SmallVector<Scalar>;

static Line transformFilter(ArrayRef<Scalar> g) {
  Scalar ends = g[0] + g[2];
  return {g[0], (ends + g[1]) * 0.5, (ends - g[1]) * 0.5, g[2]};
}

static Line transformInput(ArrayRef<Scalar> d) {
  return {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]};
}

static Line transformOutput(ArrayRef<Scalar> m) {
  return {m[0] + m[1] + m[2], m[1] - m[2] - m[3]};
}

/// Reads a square, transforms its rows and then its columns, and writes it.
static void
transformSquare(Line (*transform)(ArrayRef<Scalar>), int64_t side,
                function_ref<Scalar(int64_t, int64_t)> read,
                function_ref<void(int64_t, int64_t, const Scalar &)> write) {
  std::vector<Line> rows;
  for (int64_t row : llvm::seq(side))
    rows.push_back(transform(llvm::map_to_vector(
        llvm::seq(side), [&](int64_t column) { return read(row, column); })));
  for (int64_t column : llvm::seq<int64_t>(std::ssize(rows[0]))) {
    Line line = transform(llvm::map_to_vector(
        rows, [&](const Line &row) { return row[column]; }));
    for (auto [row, value] : llvm::enumerate(line))
      write(int64_t(row), column, value);
  }
}

bool firn::suitsWinograd(ConvOp op, const DenseSet<Value> &constants) {
  ArrayRef<int64_t> filter = op.getFilter().getType().getShape();
  ArrayRef<int64_t> sides = op.getType().getShape().drop_front().drop_back();
  auto isOne = [](int64_t step) { return step == 1; };
  return op.getType().getElementType().isF32() && filter.size() == 4 &&
         filter[0] == taps && filter[1] == taps && filter[2] >= minChannels &&
         filter[3] >= minChannels && op.getGroups() == 1 &&
         llvm::all_of(op.getStrides(), isOne) &&
         llvm::all_of(op.getDilations(), isOne) &&
         op.getDynamicPadding().empty() &&
         (ShapedType::isDynamicShape(sides) ||
          (sides[0] * sides[1] >= minOutputs &&
           std::min(sides[0], sides[1]) > taps)) &&
         constants.contains(op.getFilter()) && !constants.contains(op);
}

namespace {
/// What becomes of each output: the elementwise nest that is the convolution's
/// only user, or else a plain store.
class Epilogue {
public:
  explicit Epilogue(ConvOp conv);

  /// The op whose result is replaced.
  Operation *getRoot() const { return nest ? nest : conv; }
  Tensor makeDestination() const;
  void apply(Indices at, const Scalar &value, Destination &out) const;

private:
  Operation *conv;
  Operation *nest = nullptr, *load = nullptr;
};
} // namespace

Epilogue::Epilogue(ConvOp conv) : conv(conv) {
  auto user =
      conv->hasOneUse() ? dyn_cast<LoadOp>(*conv->user_begin()) : nullptr;
  LoopsOp loops = user ? getNest(user) : nullptr;
  if (!loops || user->getParentOp() != loops ||
      loops->getBlock() != conv->getBlock() ||
      holds<ReduceOp, CheckOp, CurrentOp>(loops) ||
      std::ssize(loops.getBlock().getOperations()) > maxEpilogueOps)
    return;
  if (auto update = dyn_cast<UpdateOp>(*loops);
      update && !update.getOrdered().empty())
    return;
  if (readsOwnPoint(user)) {
    nest = loops;
    load = user;
  }
}

Tensor Epilogue::makeDestination() const {
  if (isa<UpdateOp>(getRoot()))
    return Tensor(nest->getOperand(0));
  Tensor result(getRoot()->getResult(0));
  return uninitialized(result.getShape(), result.getType());
}

void Epilogue::apply(Indices at, const Scalar &value, Destination &out) const {
  if (!nest)
    return out.store(at, value);
  TensorBuilder &builder = TensorBuilder::get();
  Block &body = cast<LoopsOp>(nest).getBlock();
  IRMapping mapping;
  mapping.map(load->getResult(0), value.getValue());
  for (auto [loop, index] : llvm::zip(body.getArguments(), at))
    mapping.map(loop, builder.emit(index));
  for (Operation &op : body) {
    if (isa<YieldOp>(op))
      out.store(at, Scalar(mapping.lookupOrDefault(op.getOperand(0)),
                           cast<MapOp>(nest).getType().getElementType()));
    else if (&op != load)
      builder.clone(op, mapping);
  }
}

static Tensor transformFilters(const Tensor &filter) {
  Indices channels = Indices(filter.getShape()).take_back(2);
  return update(
      uninitialized(join({Index(patchSize), channels}), filter.getType()),
      channels, {}, [&](Indices at, Destination &out) {
        transformSquare(
            transformFilter, taps,
            [&](int64_t row, int64_t column) {
              return filter(row, column, at[0], at[1]);
            },
            [&](int64_t row, int64_t column, const Scalar &value) {
              out.store({row * patchSide + column, at[0], at[1]}, value);
            });
      });
}

/// 1 if the input has an element that the transforms must not see, else 0.
static Index findOutliers(const Tensor &input) {
  Tensor found = map({}, [&](Indices) {
    return reduce(Reduction::Max, input.getShape(), [&](Indices at) {
      return convert(!(abs(input(at)) <= maxMagnitude), dtype::int32());
    });
  });
  return max(min(toIndex(found.at(0)), Index(1)), Index(0));
}

static void rewrite(ConvOp conv) {
  Epilogue epilogue(conv);
  TensorBuilder builder(epilogue.getRoot());
  builder.setLoc(conv.getLoc());
  Tensor input(conv.getInput());
  Shape shape = Tensor(conv).getShape();
  Index channels = input.getSize(-1), features = shape[3];
  Index top = conv.getStaticPadding()[0], left = conv.getStaticPadding()[2];
  Shape grid{shape[0], ceilDiv(shape[1], tileSide),
             ceilDiv(shape[2], tileSide)};
  // The products go through the tiles in an even number of bands, so that a
  // thread mostly reads what it wrote in the transform. Where the tiles are
  // smaller than the weights they are one band, and threads share out those.
  Index tiles = product(grid);
  Index asLargeAsWeights = floorDiv(channels * features, channels + features);
  Index pairs = floorDiv(tiles - asLargeAsWeights, 2 * bandTiles) + 1;
  Index bands = max(2 * pairs, Index(1));
  Index band = ceilDiv(tiles, bands);
  // An odd number of rows keeps the 16 matrices out of each other's cache sets.
  Index rows = floorDiv(band, 2) * 2 + 1;
  auto locate = [&](int64_t row, int64_t column, Indices at) -> Shape {
    Shape tile = delinearize(linearize(at.drop_back(), grid), {bands, band});
    return {tile[0], row * patchSide + column, tile[1], at.back()};
  };

  Tensor patches =
      update(uninitialized({bands, patchSize, rows, channels}, input.getType()),
             join({grid, channels}), {}, [&](Indices at, Destination &out) {
               transformSquare(
                   transformInput, patchSide,
                   [&](int64_t row, int64_t column) {
                     return loadOr(input,
                                   {at[0], at[1] * tileSide + row - top,
                                    at[2] * tileSide + column - left, at[3]},
                                   0);
                   },
                   [&](int64_t row, int64_t column, const Scalar &value) {
                     out.store(locate(row, column, at), value);
                   });
             });
  Index redo = findOutliers(input);

  Tensor weights = transformFilters(Tensor(conv.getFilter()));
  Tensor products = update(
      uninitialized({bands, patchSize, rows, features}, input.getType()),
      {bands, patchSize, band, features}, {},
      [&](Indices at, Destination &out) {
        out.store(at,
                  asContraction(
                      reduce(Reduction::Sum, channels, [&](Indices channel) {
                        Scalar patch = patches(replaceAt(at, 3, channel[0]));
                        return patch * weights(at[1], channel[0], at[3]);
                      })));
      });

  Tensor result =
      update(epilogue.makeDestination(), join({grid, features}), {},
             [&](Indices at, Destination &out) {
               transformSquare(
                   transformOutput, patchSide,
                   [&](int64_t row, int64_t column) {
                     return products(locate(row, column, at));
                   },
                   [&](int64_t row, int64_t column, const Scalar &value) {
                     Shape place{at[0], at[1] * tileSide + row,
                                 at[2] * tileSide + column, at[3]};
                     // A tile's first output always exists.
                     out.onlyIf(((place[1] < shape[1]) | (row == 0)) &
                                    ((place[2] < shape[2]) | (column == 0)),
                                [&] { epilogue.apply(place, value, out); });
                   });
             });
  result = update(result, replaceAt(shape, 0, shape[0] * redo), {},
                  [&](Indices at, Destination &out) {
                    epilogue.apply(at, convolveDirectly(conv, at), out);
                  });
  epilogue.getRoot()->getResult(0).replaceAllUsesWith(result.getValue());
  // A later convolution must see the new users of its result, and only those.
  epilogue.getRoot()->erase();
}

namespace {
struct Winograd : firn::impl::WinogradBase<Winograd> {
  void runOnOperation() override {
    Block &body = getOperation().front();
    DenseSet<Value> constants = findConstants(body);
    SmallVector<ConvOp> suitable;
    body.walk([&](ConvOp op) {
      if (suitsWinograd(op, constants))
        suitable.push_back(op);
    });
    llvm::for_each(suitable, rewrite);
    eraseDeadCode(body);
  }
};
} // namespace
