// A convolution's vectors run along the features of a group. Where those are
// few, as in the last layer of an image generator, in a blur of three colours
// or in small groups, something else has to fill the lanes.

#include "compiler/cpu/KernelAnalysis.h"
#include "compiler/cpu/Passes.h"
#include "dialects/firn/DeadCode.h"
#include "dialects/firn/builder/Convolution.h"
#include "dialects/firn/builder/Layout.h"

namespace firn::cpu {
#define GEN_PASS_DEF_WIDENCONVOLUTIONS
#include "compiler/cpu/Passes.h.inc"
} // namespace firn::cpu

using namespace mlir;
using namespace firn;
using namespace firn::cpu;

/// The most terms that are stored for each position of the input.
static constexpr int64_t maxStoredTerms = 128;
/// A shorter sum does not pay for two copies.
static constexpr int64_t minCopiedTerms = 9;
/// With more channels, the rows that a sum reads leave the first cache.
static constexpr int64_t maxPlanes = 32;

namespace {
class Widener {
public:
  Widener(ConvOp conv, const Target &target)
      : conv(conv), x(conv.getInput()), filter(conv.getFilter()),
        shape(Tensor(conv).getShape()), windows(getWindows(conv)),
        last(std::ssize(windows)), groups(int64_t(conv.getGroups())),
        channels(estimate(filter.getSize(-2))),
        features(estimate(filter.getSize(-1)) / groups),
        lanes(target.vectorBytes / getElementBytes(x.getType())) {}

  std::optional<Tensor> run();

private:
  bool gainsFromTaps() const;
  Tensor withTapsAsFeatures() const;
  Tensor withAxisLast(int64_t axis) const;

  ConvOp conv;
  Tensor x, filter;
  Shape shape;
  SmallVector<Window, 3> windows;
  /// The axis of the last window.
  int64_t last;
  /// Channels and features are those of one group.
  int64_t groups, channels, features, lanes;
};
} // namespace

std::optional<Tensor> Widener::run() {
  int64_t taps = estimate(product(Indices(filter.getShape()).drop_back(2)));
  if (taps * channels * features == 0)
    return std::nullopt;
  if (gainsFromTaps())
    return withTapsAsFeatures();
  // With one channel and one feature each, the groups are the lanes already.
  int64_t filled = channels == 1 && features == 1 ? groups : features;
  if (2 * filled >= lanes || taps * channels < minCopiedTerms)
    return std::nullopt;
  if (groups >= lanes)
    return channels > 1 ? std::optional(withAxisLast(last + 1)) : std::nullopt;
  int64_t planes = groups * channels;
  if (planes > 1 && planes <= maxPlanes && taps > 1 &&
      windows.back().stride <= 2 && estimate(shape[last]) >= 2 * lanes)
    return withAxisLast(last);
  return std::nullopt;
}

bool Widener::gainsFromTaps() const {
  const Window &window = windows.back();
  int64_t taps = estimate(window.size);
  if (groups > 1 || channels == 1 || taps > maxStoredTerms / features)
    return false;
  // Terms are computed at every position, and not only where there are outputs.
  int64_t vectors = llvm::divideCeilSigned(taps * features, lanes);
  int64_t plain = taps * llvm::divideCeilSigned(features, lanes);
  if (!shape[last].getConstant() || !x.getSize(last).getConstant())
    return vectors * window.stride < plain;
  return vectors * estimate(x.getSize(last)) < plain * estimate(shape[last]);
}

/// Each tap of the last window gets features of its own, which are then added.
Tensor Widener::withTapsAsFeatures() const {
  Index width = x.getSize(last), columns = windows.back().size * features;
  Indices outerTaps = Indices(filter.getShape()).drop_back(3);
  Tensor wide = map(join({outerTaps, {1, channels, columns}}), [&](Indices at) {
    return filter(join({at.drop_back(3), floorDiv(at.back(), features),
                        at[last], floorMod(at.back(), features)}));
  });
  SmallVector<Window, 3> others(windows);
  others.back() = {};
  Tensor terms = convolve(x, wide, others, 1,
                          join({Indices(shape).drop_back(2), width, columns}));
  return map(shape, [&](Indices at) {
    return reduceWindow(Reduction::Sum, windows.back(), at[last], width,
                        [&](Indices tap, Indices source) {
                          return terms(join({at.drop_back(2), source,
                                             tap[0] * features + at.back()}));
                        });
  });
}

static Shape moveLast(Indices indices, int64_t axis) {
  return join({removeAt(indices, axis), indices[axis]});
}

/// `axis` counts in `[batch, positions..., group, channel]`.
Tensor Widener::withAxisLast(int64_t axis) const {
  auto splitSizes = [&](Indices sizes, int64_t inGroup) {
    return join({sizes.drop_back(), {groups, inGroup}});
  };
  auto split = [](Indices at, int64_t inGroup) {
    return join({at.drop_back(),
                 {floorDiv(at.back(), inGroup), floorMod(at.back(), inGroup)}});
  };
  Tensor image =
      moveAxis(reshape(x, splitSizes(x.getShape(), channels)), axis, last + 2);
  Tensor weights =
      moveAxis(reshape(filter, splitSizes(filter.getShape(), features)),
               last + 1, last + 2);
  auto getInput = [&](Indices at) {
    return image(moveLast(split(at, channels), axis));
  };
  auto getWeight = [&](Indices at) {
    return weights(moveLast(split(at, features), last + 1));
  };
  Tensor y = map(moveLast(splitSizes(shape, features), axis), [&](Indices at) {
    Shape place = insertAt(at.drop_back(), axis, at.back());
    Index feature = place[last + 1] * features + place.back();
    return convolveDirectly(conv, getInput, getWeight,
                            join({Indices(place).drop_back(2), feature}));
  });
  return reshape(moveAxis(y, last + 2, axis), shape);
}

namespace {
struct WidenConvolutions
    : OnTarget<firn::cpu::impl::WidenConvolutionsBase<WidenConvolutions>> {
  using OnTarget::OnTarget;

  void runOn(const Target &target) override {
    std::optional<TensorBuilder> builder;
    for (ConvOp conv : getOpsOutsideBodies<ConvOp>(getOperation())) {
      // Stored terms of 16 bits would be rounded.
      RankedTensorType filter = conv.getFilter().getType();
      if (!filter.hasStaticShape() || getElementBytes(filter) < 4)
        continue;
      if (!builder || builder->getBlock() != conv->getBlock())
        builder.emplace(conv);
      builder->moveTo(conv);
      if (std::optional<Tensor> y = Widener(conv, target).run())
        conv.replaceAllUsesWith(y->getValue());
    }
    eraseDeadCode(getOperation().front());
  }
};
} // namespace
