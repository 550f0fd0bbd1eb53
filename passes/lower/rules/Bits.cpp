// Logic on bools, and on the bits of integers.

#include "dialects/tf/DType.h"
#include "passes/lower/RuleTable.h"

namespace firn {

using X = const Scalar &;

static Scalar expectInteger(X x) {
  if (x.getType().isInteger())
    return x;
  refuse("needs integers, not " + tf::getDTypeName(x.getType()));
  return convert(x, dtype::int32());
}

/// TensorFlow clamps the distance of a shift to the width.
static Scalar shiftDistance(X distance) {
  return clamp(distance, 0, 8 * getElementBytes(distance.getType()) - 1);
}

static Scalar populationCount(X x) {
  mlir::Value count = TensorBuilder::get().createOrFold<mlir::math::CtPopOp>(
      expectInteger(x).getValue());
  return convert(Scalar(count, count.getType()), dtype::unsignedInteger(8));
}

void addBitsRules(RuleTable &rules) {
  const char *connective = "bool, bool -> bool";
  rules.binary("LogicalAnd", [](X x, X y) { return x & y; }, connective);
  rules.binary("LogicalOr", [](X x, X y) { return x | y; }, connective);
  rules.unary("LogicalNot", [](X x) { return !x; }, "bool -> bool");

  rules.binary("BitwiseAnd", [](X x, X y) { return x & y; });
  rules.binary("BitwiseOr", [](X x, X y) { return x | y; });
  rules.binary("BitwiseXor", [](X x, X y) { return x ^ y; });
  rules.unary("Invert", [](X x) { return x ^ -1; });
  rules.binary("LeftShift", [](X x, X y) { return x << shiftDistance(y); });
  rules.binary("RightShift", [](X x, X y) { return x >> shiftDistance(y); });
  rules.unary("PopulationCount", populationCount, "T -> uint8");
}

} // namespace firn
