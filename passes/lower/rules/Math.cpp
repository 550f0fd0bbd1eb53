// Elementary functions, and rounding.

#include "passes/lower/RuleTable.h"

namespace firn {

using namespace mlir::math;
using X = const Scalar &;

/// Halves go to the even neighbour.
static Scalar round(X x) {
  return isFloat(x.getType()) ? applyMath<RoundEvenOp>(x) : x;
}

void addMathRules(RuleTable &rules) {
  rules.unary("Floor", floor);
  rules.unary("Ceil", ceil);
  rules.unary("Round", round);
  rules.unary("Rint", round);

  rules.unary("Sqrt", sqrt);
  rules.unary("Rsqrt", rsqrt);
  rules.unary("Exp", exp);
  rules.unary("Expm1", expm1);
  rules.unary("Log", log);
  rules.unary("Log1p", log1p);
  rules.unary("Erf", applyMath<ErfOp>);
  rules.unary("Erfc", applyMath<ErfcOp>);

  rules.unary("Sin", applyMath<SinOp>);
  rules.unary("Cos", applyMath<CosOp>);
  rules.unary("Tan", applyMath<TanOp>);
  rules.unary("Asin", applyMath<AsinOp>);
  rules.unary("Acos", applyMath<AcosOp>);
  rules.unary("Atan", applyMath<AtanOp>);
  rules.binary("Atan2", applyMath<Atan2Op, Scalar>);

  rules.unary("Sinh", applyMath<SinhOp>);
  rules.unary("Cosh", applyMath<CoshOp>);
  rules.unary("Tanh", tanh);
  rules.unary("Asinh", applyMath<AsinhOp>);
  rules.unary("Acosh", applyMath<AcoshOp>);
  rules.unary("Atanh", applyMath<AtanhOp>);
}

} // namespace firn
