// Saves divisions and products in fused activations. Each rewrite moves a
// result by a rounding at most, and only beside a function that is approximated
// anyway.

#include "dialects/firn/DeadCode.h"
#include "dialects/firn/FirnOps.h"
#include "passes/Passes.h"

#include "mlir/IR/Matchers.h"

namespace firn {
#define GEN_PASS_DEF_SIMPLIFYMATH
#include "passes/Passes.h.inc"
} // namespace firn

using namespace mlir;
using namespace firn;

/// x * (1 / (1 + exp(y))) is x / (1 + exp(y)).
static void divideDirectly(arith::MulFOp product) {
  auto one = m_OneFloat();
  auto sigmoid = m_Op<arith::DivFOp>(
      one, m_Op<arith::AddFOp>(m_Op<math::ExpOp>(matchers::m_Any()), one));
  for (unsigned side : {0, 1}) {
    Value factor = product.getOperand(side);
    if (!factor.hasOneUse() || !matchPattern(factor, sigmoid))
      continue;
    OpBuilder builder(product);
    product.replaceAllUsesWith(
        arith::DivFOp::create(builder, product.getLoc(),
                              product.getOperand(1 - side),
                              factor.getDefiningOp()->getOperand(1))
            .getResult());
    return;
  }
}

/// erf(x / c) is erf(x * (1 / c)), as is the same with tanh. Neither magnifies
/// a relative error.
static void multiplyByInverse(arith::DivFOp quotient) {
  APFloat divisor(0.0);
  if (!quotient->hasOneUse() ||
      !isa<math::ErfOp, math::TanhOp>(*quotient->user_begin()) ||
      !matchPattern(quotient.getRhs(), m_ConstantFloat(&divisor)))
    return;
  APFloat inverse = APFloat::getOne(divisor.getSemantics()) / divisor;
  if (!inverse.isNormal())
    return;
  ImplicitLocOpBuilder builder(quotient.getLoc(), quotient);
  Value factor = arith::ConstantOp::create(
      builder, builder.getFloatAttr(quotient.getType(), inverse));
  quotient.replaceAllUsesWith(
      arith::MulFOp::create(builder, quotient.getLhs(), factor).getResult());
}

namespace {
struct SimplifyMath : firn::impl::SimplifyMathBase<SimplifyMath> {
  void runOnOperation() override {
    getOperation().walk(multiplyByInverse);
    getOperation().walk(divideDirectly);
    eraseDeadCode(getOperation().front());
  }
};
} // namespace
