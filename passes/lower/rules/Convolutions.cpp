// Convolutions, their transposes and the gradients of their filters.

#include "passes/lower/rules/Convolution.h"

namespace firn {

static Sliding::Steps readSteps(Node &node, const Format &format) {
  node.ignore({"use_cudnn_on_gpu"});
  Sliding::Steps steps{readSteps(node, format, "strides")};
  if (node.hasAttr("dilations"))
    steps.dilations = readSteps(node, format, "dilations");
  return steps;
}

/// Channel counts that are not known are taken to mean one group.
static int64_t countGroups(const Index &depth, const Index &channels) {
  std::optional<int64_t> all = depth.getConstant();
  std::optional<int64_t> each = channels.getConstant();
  return all > 0 && each > 0 && *all % *each == 0 ? *all / *each : 1;
}

Convolution::Convolution(Node &node, const Format &format, Kind kind,
                         Indices imageShape, Indices filterShape)
    : filterShape(filterShape), tapCounts(filterShape.drop_back(2)),
      sliding(node, format, imageShape, tapCounts, readSteps(node, format)) {
  const Index &depth = imageShape.back();
  Index filterDepth = filterShape.drop_back().back();
  groups = kind == Dense ? countGroups(depth, filterDepth) : 1;
  if (groups == 1)
    filterDepth = checkEqual(depth, filterDepth,
                             "the input's shape has {} channels, but the "
                             "filter's shape is for {}");
  if (kind == Depthwise) {
    groups = filterDepth;
    channels = 1;
    features = filterShape.back();
    return;
  }
  channels = filterDepth;
  features = floorDiv(filterShape.back(), groups);
  require(equal(features * groups, filterShape.back()),
          "the filter's {} output channels do not divide into {} groups",
          {filterShape.back(), groups});
}

Tensor Convolution::asGrouped(const Tensor &filter) const {
  return reshape(filter, join({tapCounts, channels, groups * features}));
}

static Scalar sumProducts(Indices extents, Element term) {
  return reduce(Reduction::Sum, extents, term);
}

Tensor Convolution::apply(const Tensor &image, const Tensor &filter) const {
  Tensor x =
      reshape(image, join({sliding.batch, sliding.inputs, groups * channels}));
  Tensor weights = asGrouped(filter);
  if (std::optional<int64_t> count = groups.getConstant(); count > 0)
    return convolve(x, weights, sliding.windows, *count, getOutputShape());

  // Only a depthwise convolution has a run-time number of groups.
  Tensor y = map(join({sliding.batch, sliding.outputs, groups, features}),
                 [&](Indices split) {
                   Indices at = split.drop_back();
                   Index feature = at.back() * features + split.back();
                   return sliding.reduceTaps(
                       Reduction::Sum, getSpatial(at),
                       [&](Indices taps, Indices sources) {
                         return x(movedTo(at, sources)) *
                                weights(join({taps, Index(0), feature}));
                       });
                 });
  return reshape(y, getOutputShape());
}

/// Without strides, the transpose is a convolution with the mirrored filter.
std::optional<Tensor>
Convolution::convolveBackwards(const Tensor &filter,
                               const Tensor &gradient) const {
  llvm::SmallVector<Window, 3> windows = sliding.windows;
  for (Window &window : windows) {
    window.low = window.getSpan() - 1 - window.low;
    window.high = window.getSpan() - 1 - window.high;
    if (window.stride != 1 || !window.low.isNonNegative() ||
        !window.high.isNonNegative())
      return std::nullopt;
  }
  std::optional<int64_t> count = groups.getConstant();
  if (!count || *count == 0)
    return std::nullopt;

  Tensor mirrored =
      map(join({tapCounts, features, groups, channels}), [&](Indices at) {
        Shape taps;
        for (const Index &size : tapCounts)
          taps.push_back(size - 1 - at.consume_front());
        return filter(join({taps, at[2], at[1] * features + at[0]}));
      });
  Index depth = groups * channels;
  mirrored = reshape(mirrored, join({tapCounts, features, depth}));
  Shape shape = join({sliding.batch, sliding.inputs, depth});
  return convolve(gradient, mirrored, windows, *count, shape);
}

Tensor Convolution::getImageGradient(const Tensor &filter,
                                     const Tensor &gradient) const {
  Tensor weights = asGrouped(filter);
  Tensor dy = expectShape(gradient, getOutputShape(), "out_backprop");
  if (std::optional<Tensor> dx = convolveBackwards(weights, dy))
    return *dx;
  // Few channels fill no vector, but those of all taps do; and a pixel in a gap
  // has no sum at all. So each position is multiplied out for all taps first,
  // and the overlaps are added up.
  constexpr int64_t fewChannels = 24;
  if (groups == 1 &&
      (channels.getBounds().max < fewChannels || sliding.leavesGaps())) {
    Index patch = product(tapCounts) * channels;
    Tensor patches = contract(
        "pf,cf->pc",
        reshape(dy, {sliding.batch * product(sliding.outputs), features}),
        reshape(weights, {patch, features}));
    patches = reshape(
        patches, join({sliding.batch, sliding.outputs, tapCounts, channels}));
    return sliding.mapImage({channels}, [&](Indices at) {
      return sliding.sumCovering(
          getSpatial(at), [&](Indices taps, Indices positions) {
            return patches(join({at[0], positions, taps, at.back()}));
          });
    });
  }
  return sliding.mapImage({groups, channels}, [&](Indices at) {
    Index group = at.drop_back().back(), channel = at.back();
    return asContraction(sliding.sumCovering(
        getSpatial(at.drop_back()), [&](Indices taps, Indices positions) {
          return sumProducts(features, [&](Indices inner) {
            Index feature = group * features + inner[0];
            return dy(join({at[0], positions, feature})) *
                   weights(join({taps, channel, feature}));
          });
        }));
  });
}

Tensor Convolution::getFilterGradient(const Tensor &image,
                                      const Tensor &gradient) const {
  Tensor dy = expectShape(gradient, getOutputShape(), "out_backprop");
  Shape low(image.getRank()), high = low;
  for (auto [axis, window] : llvm::enumerate(sliding.windows)) {
    low[axis + 1] = window.low;
    high[axis + 1] = window.high;
  }
  Tensor padded = pad(image, low, high, 0);
  Tensor dw =
      map(join({tapCounts, channels, groups, features}), [&](Indices at) {
        Indices last = at.take_back(3);
        Index channel = last[1] * channels + last[0];
        Index feature = last[1] * features + last[2];
        return asContraction(sumProducts(
            join({sliding.batch, sliding.outputs}), [&](Indices output) {
              Shape source(output);
              for (auto [axis, window] : llvm::enumerate(sliding.windows))
                source[axis + 1] =
                    window.getSource(output[axis + 1], at[axis]) + window.low;
              return padded(join({source, channel})) *
                     dy(join({output, feature}));
            }));
      });
  return reshape(dw, filterShape);
}

//===----------------------------------------------------------------------===//
// Rules
//===----------------------------------------------------------------------===//

namespace {
/// How a gradient op is told the shape of its result.
enum ShapeSource : bool { FromSizes, FromTensor };

struct Variant {
  int64_t rank;
  Convolution::Kind kind = Convolution::Dense;
  ShapeSource source = FromSizes;
};
} // namespace

template <Variant variant> static Tensor forward(Node &node) {
  Format format = Format::read(node, variant.rank);
  Tensor image = format.input(node, 0), filter = node.input(1, variant.rank);
  Convolution convolution(node, format, variant.kind, image.getShape(),
                          filter.getShape());
  return format.fromChannelsLast(convolution.apply(image, filter));
}

template <Variant variant> static Tensor backpropInput(Node &node) {
  Format format = Format::read(node, variant.rank);
  Tensor filter = node.input(1, variant.rank), gradient = format.input(node, 2);
  Shape shape;
  if (variant.source == FromTensor)
    shape = format.input(node, 0).getShape();
  else if (variant.rank == 4 && node.input(0).getCount() == 2)
    shape =
        join({gradient.getSize(0), getSizes(node.input(0), 2, "input_sizes"),
              filter.getSize(2)});
  else
    shape = format.inputShape(node, 0);
  Convolution convolution(node, format, variant.kind, shape, filter.getShape());
  return format.fromChannelsLast(
      convolution.getImageGradient(filter, gradient));
}

template <Variant variant> static Tensor backpropFilter(Node &node) {
  Format format = Format::read(node, variant.rank);
  Tensor image = format.input(node, 0), gradient = format.input(node, 2);
  Shape shape = variant.source == FromTensor
                    ? node.input(1, variant.rank).getShape()
                    : getSizes(node.input(1), variant.rank, "filter_sizes");
  return Convolution(node, format, variant.kind, image.getShape(), shape)
      .getFilterGradient(image, gradient);
}

/// Its first two inputs and its `mode` are MirrorPad's.
static Tensors fusedPadConv2D(Node &node) {
  Tensor filter = node.input(2, 4);
  node.input(0, 4);
  Tensors padded = RuleTable::get().getRules().at("MirrorPad").lower(node);
  if (TensorBuilder::get().failed())
    return {};
  return {Convolution(node, Format{4}, Convolution::Dense, padded[0].getShape(),
                      filter.getShape())
              .apply(padded[0], filter)};
}

/// Its first two inputs are ResizeBilinear's, and the others FusedPadConv2D's.
static Tensors fusedResizeAndPadConv2D(Node &node) {
  mlir::Operation *op = node.getOperation();
  if (mlir::Attribute aligns = op->removeAttr("resize_align_corners"))
    op->setAttr("align_corners", aligns);
  Tensors resized =
      RuleTable::get().getRules().at("ResizeBilinear").lower(node);
  op->setOperands({convert(resized[0], node.getOutputType()).getValue(),
                   node.input(2).getValue(), node.input(3).getValue()});
  node = Node(op);
  node.ignore({"align_corners"});
  return fusedPadConv2D(node);
}

void addConvolutionsRules(RuleTable &rules) {
  constexpr Variant flat{4}, solid{5}, depthwise{4, Convolution::Depthwise};
  constexpr Variant flatLike{4, Convolution::Dense, FromTensor};
  constexpr Variant solidLike{5, Convolution::Dense, FromTensor};
  auto addDense = [&](llvm::StringRef op, llvm::StringRef signature,
                      Tensor (*lower)(Node &)) {
    rules.add(op, signature, lower)
        .limit("Groups need channel counts known at compile time.");
  };
  addDense("Conv2D", "T, T -> T", forward<flat>);
  addDense("Conv2DBackpropInput", "int32, T, T -> T", backpropInput<flat>);
  addDense("Conv2DBackpropInputV2", "T, T, T -> T", backpropInput<flatLike>);
  addDense("Conv2DBackpropFilter", "T, int32, T -> T", backpropFilter<flat>);
  addDense("Conv2DBackpropFilterV2", "T, T, T -> T", backpropFilter<flatLike>);
  rules.add("FusedPadConv2D", "T, int32, T -> T", fusedPadConv2D);
  rules
      .add("FusedResizeAndPadConv2D", "T, int32, int32, T -> T",
           fusedResizeAndPadConv2D)
      .limit("Each image of a batch gets its own result, which TensorFlow's "
             "kernel does not always give.");

  addDense("Conv3D", "T, T -> T", forward<solid>);
  addDense("Conv3DBackpropInput", "T, T, T -> T", backpropInput<solidLike>);
  addDense("Conv3DBackpropInputV2", "Tshape=int32, T, T -> T",
           backpropInput<solid>);
  addDense("Conv3DBackpropFilter", "T, T, T -> T", backpropFilter<solidLike>);
  addDense("Conv3DBackpropFilterV2", "T, int32, T -> T", backpropFilter<solid>);
  rules.add("DepthwiseConv2dNative", "T, T -> T", forward<depthwise>);
  rules.add("DepthwiseConv2dNativeBackpropInput", "int32, T, T -> T",
            backpropInput<depthwise>);
  rules.add("DepthwiseConv2dNativeBackpropFilter", "T, int32, T -> T",
            backpropFilter<depthwise>);
}

} // namespace firn
