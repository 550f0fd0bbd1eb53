// Chooses for each convolution between the plain sum and Winograd's tiles, by
// an estimate of their cycles. Larger tiles take fewer products, but have
// larger weights to read, more to transform, and more error.

#include "compiler/cpu/Passes.h"
#include "compiler/cpu/winograd/Transforms.h"
#include "dialects/firn/Constness.h"
#include "dialects/firn/builder/Convolution.h"

namespace firn::cpu {
#define GEN_PASS_DEF_CHOOSEWINOGRADTILES
#include "compiler/cpu/Passes.h.inc"
} // namespace firn::cpu

using namespace mlir;
using namespace firn;
using namespace firn::cpu;

/// Admits tiles of 4x4 for 3x3 taps, whose largest error is twice TensorFlow's
/// own. That of 6x6 is over ten times, and it measured no faster.
static constexpr double maxErrorGrowth = 6;
/// A transform is one body, with a value for each product of a tile.
static constexpr int64_t maxProducts = 64;
/// For each vector that a transform writes or reads, with one axis and for each
/// further element of its patches. Measured on Zen 5.
static constexpr double transformCycles = 1.2, transformCyclesPerPatch = 0.12;
/// For each vector of sums of one term. Longer sums hide more of their stores.
static constexpr double shortSumCycles = 3;
/// For each vector of a filter that is transformed and packed with each call.
static constexpr double filterCycles = 24;
/// The sizes of an image that is known only at run time.
static constexpr int64_t guessedSide = 48;

namespace {
class Chooser {
public:
  Chooser(ConvOp conv, bool hasConstantFilter, const Target &target)
      : conv(conv), hasConstantFilter(hasConstantFilter), target(target),
        filter(conv.getFilter().getType().getShape()),
        channels(double(filter[filter.size() - 2])),
        features(double(filter.back())) {}

  /// Empty for the plain sum.
  SmallVector<int64_t> run() {
    // The estimates are rough, and the plain sum is the more exact.
    least =
        0.9 * getProductCycles(double(llvm::product_of(filter.drop_back(2))),
                               countTiles({}), /*isPaired=*/false);
    search();
    return best;
  }

private:
  double getVectors(double floats) const {
    return std::ceil(floats * sizeof(float) / double(target.vectorBytes));
  }
  double countTiles(WinogradAxes axes);
  double getProductCycles(double matrices, double rows, bool isPaired) const;
  void search();

  ConvOp conv;
  bool hasConstantFilter;
  const Target &target;
  ArrayRef<int64_t> filter;
  double channels, features, least = 0;
  SmallVector<WinogradAxis> chosen;
  SmallVector<int64_t> best;
};
} // namespace

double Chooser::countTiles(WinogradAxes axes) {
  ArrayRef<int64_t> shape = conv.getType().getShape();
  int64_t tiles = ShapedType::isDynamic(shape[0]) ? 1 : shape[0];
  for (auto [axis, dilation] : llvm::enumerate(conv.getDilations())) {
    int64_t side =
        ShapedType::isDynamic(shape[axis + 1]) ? guessedSide : shape[axis + 1];
    tiles *= axes.empty()
                 ? side
                 : dilation *
                       llvm::divideCeilSigned(side, axes[axis].tile * dilation);
  }
  return double(tiles);
}

double Chooser::getProductCycles(double matrices, double rows,
                                 bool isPaired) const {
  // With few features the vectors run along the channels, at half the speed.
  double vectors =
      matrices * std::min(channels * getVectors(features),
                          2 * features * (getVectors(channels) + 1));
  double bytes = vectors * double(target.vectorBytes);
  double computing =
      rows * vectors / target.arithmeticPerCycle / (isPaired ? 1.25 : 1);
  double reading =
      bytes / (bytes > double(target.l2Bytes) ? target.memoryBytesPerCycle
                                              : target.l2BytesPerCycle);
  // The two overlap, but not fully.
  return std::max(computing, reading) + 0.25 * std::min(computing, reading);
}

void Chooser::search() {
  if (chosen.size() < filter.size() - 2) {
    for (WinogradAxis axis : getWinogradAxes(filter[chosen.size()])) {
      chosen.push_back(axis);
      search();
      chosen.pop_back();
    }
    return;
  }

  int64_t products = 1;
  double error = 1, moving = transformCycles;
  for (WinogradAxis axis : chosen) {
    products *= axis.getPatch();
    error *= axis.getErrorGrowth();
    moving += transformCyclesPerPatch * double(axis.getPatch() - 1);
  }
  double tiles = countTiles(chosen);
  bool isPaired = target.addsBesideProducts && channels * features >= 96 * 96;
  double cycles = getProductCycles(double(products), tiles, isPaired) +
                  tiles * double(products) * moving *
                      (getVectors(channels) + getVectors(features));
  cycles += tiles * double(products) * getVectors(features) * shortSumCycles /
            channels;
  if (!hasConstantFilter)
    cycles += double(products) * channels * getVectors(features) * filterCycles;
  if (products > 1 && products <= maxProducts && error <= maxErrorGrowth &&
      cycles < least) {
    least = cycles;
    best = llvm::map_to_vector(chosen,
                               [](WinogradAxis axis) { return axis.tile; });
  }
}

namespace {
struct ChooseWinogradTiles
    : OnTarget<firn::cpu::impl::ChooseWinogradTilesBase<ChooseWinogradTiles>> {
  using OnTarget::OnTarget;

  void runOn(const Target &target) override {
    DenseSet<Value> constants = findConstants(getOperation().front());
    for (ConvOp conv : getOpsOutsideBodies<ConvOp>(getOperation())) {
      if (!conv.getType().getElementType().isF32() || conv.getGroups() != 1 ||
          llvm::product_of(conv.getStrides()) != 1 ||
          !conv.getDynamicPadding().empty() || constants.contains(conv) ||
          !conv.getFilter().getType().hasStaticShape())
        continue;
      SmallVector<int64_t> tile =
          Chooser(conv, constants.contains(conv.getFilter()), target).run();
      if (!tile.empty())
        conv->setAttr(convolutionTileAttr,
                      DenseI64ArrayAttr::get(&getContext(), tile));
    }
  }
};
} // namespace
