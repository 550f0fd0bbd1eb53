// A convolution is a sum over taps of sums over channels.

#include "dialects/firn/builder/Convolution.h"

#include "dialects/firn/builder/Layout.h"

using namespace mlir;
using namespace firn;

SmallVector<Window, 3> firn::getWindows(ConvOp op) {
  Shape padding = TensorBuilder::get().indices.get(op.getStaticPadding(),
                                                   op.getDynamicPadding());
  Tensor filter(op.getFilter());
  SmallVector<Window, 3> windows;
  for (auto [axis, stride, dilation] :
       llvm::enumerate(op.getStrides(), op.getDilations()))
    windows.push_back({filter.getShape()[axis], stride, dilation,
                       padding[2 * axis], padding[2 * axis + 1]});
  return windows;
}

Scalar firn::convolveDirectly(ConvOp op, Element input, Element filter,
                              Indices at) {
  DType type = op.getType().getElementType();
  auto spatial = [](Indices indices) {
    return indices.drop_front().drop_back();
  };
  Tensor image(op.getInput()), weights(op.getFilter());
  Index channels = weights.getSize(-2);
  Index featuresOfGroup = floorDiv(weights.getSize(-1), op.getGroups());

  Index feature = at.back();
  Index group = op.getGroups() == 1 ? 0 : floorDiv(feature, featuresOfGroup);
  auto sumChannels = [&](Indices taps, Indices sources) {
    return asContraction(reduce(Reduction::Sum, channels, [&](Indices channel) {
      Scalar left = convert(
          input(join({at[0], sources, group * channels + channel[0]})), type);
      return left * convert(filter(join({taps, channel, feature})), type);
    }));
  };
  return asContraction(reduceWindow(Reduction::Sum, getWindows(op), spatial(at),
                                    spatial(image.getShape()), sumChannels));
}
