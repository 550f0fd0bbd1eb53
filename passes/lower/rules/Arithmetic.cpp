// Sums, products, quotients and powers.

#include "passes/lower/RuleTable.h"
#include "passes/lower/objects/Objects.h"
#include "passes/lower/rules/Elementary.h"
#include "passes/lower/rules/SameShape.h"
#include "passes/lower/rules/Text.h"

namespace firn {

using X = const Scalar &;

static Tensor add(Node &node) {
  return isString(node.getOutputType()) ? joinStrings(node.inputs(), "")
                                        : node.input(0) + node.input(1);
}

/// A few terms at a time, so that no body grows with the number of inputs.
static Tensor addN(Node &node) {
  constexpr size_t termsPerMap = 8;
  Tensor sum = node.input(0);
  if (isHandleType(sum.getType()))
    return std::accumulate(node.inputs().begin() + 1, node.inputs().end(), sum,
                           addObjects);
  for (size_t next = 1; next < node.inputs().size(); next += termsPerMap) {
    auto terms = node.inputs().drop_front(next).take_front(termsPerMap);
    Shape shape = sum.getShape();
    for (const Tensor &term : terms)
      shape = checkEqualShapes(shape, term.getShape());
    sum = map(shape, [&](Indices at) {
      Scalar total = sum(at);
      for (const Tensor &term : terms)
        total = total + term(at);
      return total;
    });
  }
  return sum;
}

static Tensor accumulateN(Node &node) {
  node.ignore({"shape"});
  return addN(node);
}

static Scalar square(X x) { return x * x; }

static Scalar sign(X x) {
  Scalar one = Scalar(1).as(x.getType());
  if (isComplex(x.getType()))
    return select(equal(x, 0), x, x / convert(abs(x), x.getType()));
  if (isUnsigned(x.getType()))
    return min(x, one);
  return select(x > 0, one, select(x < 0, -one, x));
}

/// The quotient in its own dtype: rounding a 16-bit one can make it whole.
static Scalar roundedQuotient(X x, X y) {
  return {(x / y).getStoredValue(), x.getType()};
}

static Scalar floorQuotient(X x, X y) {
  return isFloat(x.getType()) ? floor(roundedQuotient(x, y)) : floorDiv(x, y);
}

static Scalar truncatedQuotient(X x, X y) {
  if (!isFloat(x.getType()))
    return x / y;
  return applyMath<mlir::math::TruncOp>(roundedQuotient(x, y));
}

static Scalar powerBySquaring(Scalar base, uint64_t exponent) {
  std::optional<Scalar> result;
  for (; exponent; exponent >>= 1, base = square(base))
    if (exponent & 1)
      result = result ? *result * base : base;
  return result.value_or(Scalar(1).as(base.getType()));
}

static Scalar integerPower(Scalar base, X exponent) {
  require(exponent >= 0, "integers to negative integer powers are not allowed");
  if (std::optional<int64_t> known = exponent.getInteger())
    return powerBySquaring(base, *known);
  Scalar result = Scalar(1).as(base.getType());
  for (unsigned bit : llvm::seq(base.getType().getIntOrFloatBitWidth())) {
    result = select(equal((exponent >> bit) & 1, 0), result, result * base);
    base = square(base);
  }
  return result;
}

static Scalar power(X x, X y) {
  if (isComplex(x.getType()))
    return exp(y * log(x));
  if (!isFloat(x.getType()))
    return integerPower(x, y);
  // Each multiplication adds half a unit in the last place to the error.
  constexpr double maxMultiplied = 8;
  double exponent = y.getNumber().value_or(NAN);
  if (std::abs(exponent) <= maxMultiplied && exponent == std::floor(exponent))
    return powerBySquaring(exponent < 0 ? 1 / x : x, std::abs(exponent));
  if (std::abs(exponent) == 0.5) {
    // Unlike sqrt, pow takes -0 to 0 and -infinity to infinity.
    Scalar root = select(equal(x, -INFINITY), INFINITY, abs(sqrt(x)));
    return exponent < 0 ? 1 / root : root;
  }
  return elementary::pow(x, y);
}

/// `value`, or 0 where `factor` is, even if that would have been NaN.
static Scalar unlessZero(X factor, X value) {
  return select(equal(factor, 0), 0, value);
}

void addArithmeticRules(RuleTable &rules) {
  for (const char *op : {"Add", "AddV2"})
    rules.add(op, "T, T -> T", add).withStrings();
  rules.add("AddN", "N*T -> T", addN).withHandles();
  rules.add("AccumulateNV2", "N*T -> T", accumulateN);
  rules.binary("Sub", [](X x, X y) { return x - y; });
  rules.binary("Mul", [](X x, X y) { return x * y; });
  rules.unary("Neg", [](X x) { return -x; });
  rules.unary("Abs", [](X x) { return abs(x); });
  rules.unary("Sign", sign);
  rules.unary("Square", square);
  rules.binary("SquaredDifference",
               [](X x, X y) { return conj(x - y) * (x - y); });
  rules.binary("Pow", power);

  for (const char *op : {"Div", "RealDiv"})
    rules.binary(op, [](X x, X y) { return x / y; });
  for (const char *op : {"Reciprocal", "Inv"})
    rules.unary(op, [](X x) { return 1 / x; });
  rules.binary("FloorDiv", floorQuotient);
  rules.binary("FloorMod", [](X x, X y) { return floorMod(x, y); });
  rules.binary("TruncateDiv", truncatedQuotient);
  for (const char *op : {"Mod", "TruncateMod"})
    rules.binary(op, [](X x, X y) { return x % y; });

  rules.binary("MulNoNan", [](X x, X y) { return unlessZero(y, x * y); });
  rules.binary("DivNoNan", [](X x, X y) { return unlessZero(y, x / y); });
  rules.binary("Xdivy", [](X x, X y) { return unlessZero(x, x / y); });
  rules.binary("Xlogy", [](X x, X y) { return unlessZero(x, x * log(y)); });
  rules
      .binary("Xlog1py",
              [](X x, X y) { return unlessZero(x, x * elementary::log1p(y)); })
      .limit("Complex dtypes are not supported.");
}

} // namespace firn
