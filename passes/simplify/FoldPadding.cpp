// Makes the zeros around an image a convolution's own padding, which is never
// written to memory.

#include "dialects/firn/DeadCode.h"
#include "dialects/firn/builder/Layout.h"
#include "passes/Passes.h"

namespace firn {
#define GEN_PASS_DEF_FOLDPADDING
#include "passes/Passes.h.inc"
} // namespace firn

using namespace mlir;
using namespace firn;

static void foldPadding(ConvOp conv) {
  auto pad = skipReshapes(conv.getInput()).getDefiningOp<PadOp>();
  if (!pad || !conv.getDynamicPadding().empty())
    return;
  TensorBuilder builder(conv);
  Tensor source(pad.getSource());
  Shape padded = Tensor(pad).getShape(),
        shape = Tensor(conv.getInput()).getShape();
  SmallVector<int64_t> low(pad.getLow()), high(pad.getHigh());
  // A convolution in one dimension is given an image of one row.
  if (padded != shape) {
    if (shape != insertAt(padded, 1, 1))
      return;
    source = reshape(source, insertAt(source.getShape(), 1, 1));
    low.insert(low.begin() + 1, 0);
    high.insert(high.begin() + 1, 0);
  }
  if (low.front() || low.back() || high.front() || high.back())
    return;
  SmallVector<int64_t> padding(conv.getStaticPadding());
  for (size_t axis : llvm::seq(padding.size() / 2)) {
    padding[2 * axis] += low[axis + 1];
    padding[2 * axis + 1] += high[axis + 1];
  }
  conv.setStaticPadding(padding);
  conv.getInputMutable().assign(source.getValue());
}

namespace {
struct FoldPadding : firn::impl::FoldPaddingBase<FoldPadding> {
  void runOnOperation() override {
    llvm::for_each(getOpsOutsideBodies<ConvOp>(getOperation()), foldPadding);
    eraseDeadCode(getOperation().front());
  }
};
} // namespace
