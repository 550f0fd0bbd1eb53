// A convolution is a sum over taps of sums over channels.

#include "dialects/firn/builder/Convolution.h"

#include "dialects/firn/builder/Layout.h"
#include "dialects/firn/builder/Reductions.h"

using namespace mlir;
using namespace firn;

Scalar firn::convolveDirectly(ConvOp op, const Tensor &input,
                              const Tensor &filter, Indices at) {
  DType type = op.getType().getElementType();
  Shape padding = TensorBuilder::get().indices.get(op.getStaticPadding(),
                                                   op.getDynamicPadding());
  SmallVector<Window, 3> windows;
  for (auto [axis, stride, dilation] :
       llvm::enumerate(op.getStrides(), op.getDilations()))
    windows.push_back({filter.getShape()[axis], stride, dilation,
                       padding[2 * axis], padding[2 * axis + 1]});
  auto spatial = [](Indices indices) {
    return indices.drop_front().drop_back();
  };
  Index channels = filter.getSize(-2);
  Index featuresOfGroup = floorDiv(filter.getSize(-1), op.getGroups());

  Index feature = at.back();
  Index group = op.getGroups() == 1 ? 0 : floorDiv(feature, featuresOfGroup);
  auto sumChannels = [&](Indices taps, Indices sources) {
    return asContraction(reduce(Reduction::Sum, channels, [&](Indices channel) {
      Scalar left = convert(
          input(join({at[0], sources, group * channels + channel[0]})), type);
      return left * convert(filter(join({taps, channel, feature})), type);
    }));
  };
  return asContraction(reduceWindow(Reduction::Sum, windows, spatial(at),
                                    spatial(input.getShape()), sumChannels));
}
