// Makes the zeros around an image a convolution's own padding, which is never
// written to memory.

#include "dialects/firn/DeadCode.h"
#include "passes/Passes.h"

namespace firn {
#define GEN_PASS_DEF_FOLDPADDING
#include "passes/Passes.h.inc"
} // namespace firn

using namespace mlir;
using namespace firn;

static void foldPadding(ConvOp conv) {
  auto pad = conv.getInput().getDefiningOp<PadOp>();
  if (!pad || !conv.getDynamicPadding().empty())
    return;
  ArrayRef<int64_t> low = pad.getLow(), high = pad.getHigh();
  if (low.front() || low.back() || high.front() || high.back())
    return;
  SmallVector<int64_t> padding(conv.getStaticPadding());
  for (size_t axis : llvm::seq(padding.size() / 2)) {
    padding[2 * axis] += low[axis + 1];
    padding[2 * axis + 1] += high[axis + 1];
  }
  conv.setStaticPadding(padding);
  conv.getInputMutable().assign(pad.getSource());
}

namespace {
struct FoldPadding : firn::impl::FoldPaddingBase<FoldPadding> {
  void runOnOperation() override {
    llvm::for_each(getOpsOutsideBodies<ConvOp>(getOperation()), foldPadding);
    eraseDeadCode(getOperation().front());
  }
};
} // namespace
