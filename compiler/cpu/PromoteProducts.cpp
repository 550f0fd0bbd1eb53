// A product of 16-bit floats is summed in float32. Converting its operands
// beforehand saves doing so for each term, and opens the fast methods to it.

#include "compiler/cpu/KernelAnalysis.h"
#include "compiler/cpu/Passes.h"
#include "dialects/firn/DeadCode.h"
#include "dialects/firn/builder/Elementwise.h"
#include "dialects/firn/builder/Layout.h"

namespace firn::cpu {
#define GEN_PASS_DEF_PROMOTEPRODUCTS
#include "compiler/cpu/Passes.h.inc"
} // namespace firn::cpu

using namespace mlir;
using namespace firn;
using namespace firn::cpu;

/// An operand whose elements are read less often is best left at half the size.
static constexpr double minReads = 8;

static double countElements(Indices sizes) {
  double count = 1;
  for (const Index &size : sizes)
    count *= double(estimate(size));
  return count;
}

static double countProducts(Operation *op) {
  Shape shape = Tensor(op->getResult(0)).getShape();
  Shape rhs = Tensor(op->getOperand(1)).getShape();
  auto contraction = dyn_cast<ContractOp>(op);
  if (!contraction)
    return countElements(join({shape, Indices(rhs).drop_back()}));
  Equation equation(contraction.getEquation());
  for (auto [letter, size] : llvm::zip(equation.rhs, rhs))
    if (!equation.result.contains(letter))
      shape.push_back(size);
  return countElements(shape);
}

static bool gains(Operation *op) {
  // A depthwise convolution converts whole vectors of both operands.
  if (auto conv = dyn_cast<ConvOp>(op);
      conv && conv.getGroups() > 1 && Tensor(conv.getFilter()).getSize(-2) == 1)
    return false;
  double products = countProducts(op);
  return llvm::all_of(op->getOperands().take_front(2), [&](Value operand) {
    return products >= minReads * countElements(Tensor(operand).getShape());
  });
}

static void promote(Operation *op, TensorBuilder &builder) {
  Value result = op->getResult(0);
  auto type = cast<ShapedType>(result.getType());
  Operation *wide = op->clone();
  for (OpOperand &operand : wide->getOpOperands().take_front(2))
    operand.set(convert(Tensor(operand.get()), dtype::float32()).getValue());
  wide->getResult(0).setType(type.clone(dtype::float32()));
  builder.insert(wide);
  result.replaceAllUsesWith(
      convert(Tensor(wide->getResult(0)), type.getElementType()).getValue());
}

namespace {
struct PromoteProducts
    : OnTarget<firn::cpu::impl::PromoteProductsBase<PromoteProducts>> {
  using OnTarget::OnTarget;

  void runOn(const Target &target) override {
    std::optional<TensorBuilder> builder;
    for (Operation *op : getOpsOutsideBodies(getOperation())) {
      if (!isa<ContractOp, ConvOp>(op))
        continue;
      Type type = cast<ShapedType>(op->getResult(0).getType()).getElementType();
      if (!type.isF16() && (!type.isBF16() || target.multipliesBFloat16))
        continue;
      if (!builder || builder->getBlock() != op->getBlock())
        builder.emplace(op);
      builder->moveTo(op);
      if (gains(op))
        promote(op, *builder);
    }
    eraseDeadCode(getOperation().front());
  }
};
} // namespace
