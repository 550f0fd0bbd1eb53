// Elementary functions, and rounding.

#include "passes/lower/RuleTable.h"
#include "passes/lower/rules/Elementary.h"

namespace firn {

using namespace mlir::math;
using X = const Scalar &;

/// Halves go to the even neighbour.
static Scalar round(X x) {
  return isFloat(x.getType()) ? applyMath<RoundEvenOp>(x) : x;
}

/// The neighbours of a number are those of its bits.
static Scalar nextAfter(X x, X target) {
  DType type = expectFloat(x).getType();
  Scalar bits =
      bitcast(expectFloat(x), dtype::integer(type.getIntOrFloatBitWidth()));
  Scalar moved = select((x < target) ^ (x < 0), bits + 1, bits - 1);
  Scalar least = bitcast(Scalar(1).as(bits.getType()), type);
  Scalar next = select(equal(x, 0), elementary::copySign(least, target),
                       bitcast(moved, type));
  return select(isNaN(x) | isNaN(target), NAN,
                select(equal(x, target), target, next));
}

void addMathRules(RuleTable &rules) {
  rules.unary("Floor", floor);
  rules.unary("Ceil", ceil);
  rules.unary("Round", round);
  rules.unary("Rint", round);
  rules.binary("NextAfter", nextAfter, "T, T -> T=float32");

  rules.unary("Sqrt", sqrt);
  rules.unary("Rsqrt", rsqrt);
  rules.unary("Exp", exp);
  rules.unary("Expm1", elementary::expm1);
  rules.unary("Log", log);
  rules.unary("Log1p", elementary::log1p);
  rules.unary("Erf", applyMath<ErfOp>);
  rules.unary("Erfc", applyMath<ErfcOp>);

  rules.unary("Sin", elementary::sin);
  rules.unary("Cos", elementary::cos);
  rules.unary("Tan", elementary::tan);
  rules.unary("Asin", elementary::asin);
  rules.unary("Acos", elementary::acos);
  rules.unary("Atan", elementary::atan);
  rules.binary("Atan2", elementary::atan2);

  rules.unary("Sinh", elementary::sinh);
  rules.unary("Cosh", elementary::cosh);
  rules.unary("Tanh", tanh);
  rules.unary("Asinh", elementary::asinh);
  rules.unary("Acosh", elementary::acosh);
  rules.unary("Atanh", elementary::atanh);
}

} // namespace firn
