// Makes a contraction in a loop walk its weights backwards in every other
// iteration. One row times a matrix is bound by reading the matrix. Read in
// one direction, a matrix larger than a cache always misses it; read to and
// fro, each iteration starts on the part that the last one left there.

#include "compiler/cpu/Passes.h"
#include "compiler/cpu/Schedule.h"
#include "dialects/firn/IndexAnalysis.h"

namespace firn::cpu {
#define GEN_PASS_DEF_ALTERNATEDIRECTIONS
#include "compiler/cpu/Passes.h.inc"
} // namespace firn::cpu

using namespace mlir;
using namespace firn;
using namespace firn::cpu;

/// Where `odd` is 1, takes the blocks of `width` points from last to first.
/// A partial block stays last.
static void reverseBlocks(BlockArgument loop, int64_t width, Value odd) {
  auto uses = llvm::to_vector(llvm::make_pointer_range(loop.getUses()));
  auto builder =
      ImplicitLocOpBuilder::atBlockBegin(loop.getLoc(), loop.getOwner());
  IndexAnalysis indices;
  Index point = indices.get(loop);
  Index blocks = floorDiv(point.getAtom()->getExtent(), width);
  Index isWhole = 1 - floorDiv(point, blocks * width);
  Index shift = (blocks - 1 - 2 * floorDiv(point, width)) * width;
  Value reversed = emitIndex(
      builder, point + Index(indices.addSymbol(odd, {0, 1})) * isWhole * shift);
  for (OpOperand *use : uses)
    use->set(reversed);
}

static void alternate(UpdateOp update, Value counter, const Target &target) {
  auto width = update->getAttrOfType<IntegerAttr>(panelAttr);
  if (!width || update.getStaticExtents().size() != 1 ||
      !update.getOrdered().empty() || holds<scf::IfOp>(update))
    return;
  KernelAnalysis kernel(update);
  std::optional<int64_t> columns = kernel.getExtent(0).getConstant();
  std::optional<int64_t> depth =
      product(kernel.indices.getExtents(kernel.contraction)).getConstant();
  if (!columns || !depth)
    return;
  // Larger weights are split among threads, which must each keep their panels.
  int64_t bytes =
      *columns * *depth * getElementBytes(kernel.contraction.getType());
  if (bytes <= target.l1Bytes / 2 || bytes > 2 * target.l2Bytes)
    return;

  bool hasPairs = kernel.hasNarrowPairs();
  ImplicitLocOpBuilder builder(update.getLoc(), update);
  Value odd = arith::AndIOp::create(builder, counter,
                                    arith::ConstantIndexOp::create(builder, 1));
  if (*columns >= 2 * width.getInt()) {
    reverseBlocks(update.getBlock().getArguments().back(), width.getInt(), odd);
    update->setAttr(alternatesAttr, builder.getUnitAttr());
  }
  if (!hasPairs)
    for (BlockArgument loop : kernel.contraction.getBlock().getArguments())
      reverseBlocks(loop, 1, odd);
}

namespace {
struct AlternateDirections
    : OnTarget<firn::cpu::impl::AlternateDirectionsBase<AlternateDirections>> {
  using OnTarget::OnTarget;

  void runOn(const Target &target) override {
    // A counted loop carries its counter first. Any other index does no harm.
    for (scf::WhileOp loop : getOpsOutsideBodies<scf::WhileOp>(getOperation()))
      if (Block *body = loop.getAfterBody();
          !body->args_empty() && body->getArgument(0).getType().isIndex())
        for (UpdateOp update : body->getOps<UpdateOp>())
          alternate(update, body->getArgument(0), target);
  }
};
} // namespace
