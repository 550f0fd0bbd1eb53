// The gamma function's relatives, Bessel functions, and the inverses of the
// error function.

#include "passes/lower/RuleTable.h"
#include "passes/lower/rules/Elementary.h"
#include "passes/lower/rules/Text.h"

#include <numbers>

namespace firn {

using elementary::copySign, elementary::factorialSeries, elementary::polynomial;
using std::numbers::pi;
using X = const Scalar &;

//===----------------------------------------------------------------------===//
// Gamma functions
//===----------------------------------------------------------------------===//

namespace {
/// An argument, in float64 since both functions cancel near their zeros. The
/// reflection formula makes it positive, and the recurrence makes it large
/// enough for Stirling's series.
struct GammaArgument {
  explicit GammaArgument(X given)
      : x(convert(expectFloat(given), dtype::float64())), isReflected(x < 0) {
    constexpr int shift = 10;
    Scalar positive = select(isReflected, 1 - x, x), isSmall = positive < shift;
    large = select(isSmall, positive + shift, positive);
    factors = positive;
    slope = 1;
    for (int step : llvm::seq(1, shift)) {
      slope = slope * (positive + step) + factors;
      factors = factors * (positive + step);
    }
    factors = select(isSmall, factors, 1);
    slope = select(isSmall, slope, 0);
    angle = pi * (x - applyMath<mlir::math::RoundEvenOp>(x));
  }

  Scalar getSine() const {
    return angle * factorialSeries(-(angle * angle), 1, 2, 11);
  }
  Scalar getCosine() const {
    return factorialSeries(-(angle * angle), 0, 2, 12);
  }
  Scalar isPole() const { return (x <= 0) & equal(floor(x), x); }

  Scalar x, isReflected, large;
  /// Gamma(large) over Gamma of the positive argument, and its derivative.
  Scalar factors, slope;
  /// pi x, less a multiple of pi.
  Scalar angle;
};
} // namespace

/// The coefficients are B(2k) / (2k (2k - 1)), for the Bernoulli numbers B.
static Scalar logGamma(X given) {
  GammaArgument argument(given);
  Scalar x = argument.x, z = argument.large, inverse = 1 / z;
  Scalar stirling =
      (z - 0.5) * (log(z) - 1) + (std::log(2 * pi) - 1) / 2 +
      inverse * polynomial(inverse * inverse,
                           {1. / 12, -1. / 360, 1. / 1260, -1. / 1680,
                            1. / 1188, -691. / 360360, 1. / 156});
  Scalar divisor =
      select(argument.isReflected, abs(argument.getSine()) * (1 / pi), 1);
  Scalar result = stirling - log(argument.factors / divisor);
  result = select(argument.isReflected, -result, result);
  result = select(equal(x, 1) | equal(x, 2), 0, result);
  return convert(
      select(argument.isPole() | equal(x, INFINITY), INFINITY, result),
      given.getType());
}

/// The coefficients are B(2k) / 2k.
static Scalar digamma(X given) {
  GammaArgument argument(given);
  Scalar inverse = 1 / argument.large, square = inverse * inverse;
  Scalar result =
      log(argument.large) - 0.5 * inverse -
      square * polynomial(square, {1. / 12, -1. / 120, 1. / 252, -1. / 240,
                                   1. / 132, -691. / 32760, 1. / 12}) -
      argument.slope / argument.factors -
      select(argument.isReflected,
             pi * argument.getCosine() / argument.getSine(), 0);
  result = select(equal(argument.x, INFINITY), INFINITY, result);
  result = select(argument.isPole(), NAN, result);
  return convert(select(equal(argument.x, 0), -INFINITY, result),
                 given.getType());
}

//===----------------------------------------------------------------------===//
// Inverse error functions
//===----------------------------------------------------------------------===//

/// The y with erf(y) = `center` and erfc(|y|) = `tail`. Each of the two has the
/// digits that the other has lost. The first guess is 26.2.23 of Abramowitz and
/// Stegun, good to 5e-4, and each step of Halley's method triples its digits.
static Scalar invertErf(X center, X tail) {
  using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
  Scalar a = abs(expectFloat(center)), t = sqrt(-2 * log(0.5 * tail));
  Scalar quantile = t - polynomial(t, {2.515517, 0.802853, 0.010328}) /
                            polynomial(t, {1, 1.432788, 0.189269, 0.001308});
  Scalar y = select(a < 0.05, a * (0.5 / inv_sqrtpi), quantile * (1 / sqrt2));
  for (int steps = a.getType().isF64() ? 2 : 1; steps > 0; --steps) {
    Scalar excess = select(a < 0.5, applyMath<mlir::math::ErfOp>(y) - a,
                           tail - applyMath<mlir::math::ErfcOp>(y));
    y = y - excess / (2 * inv_sqrtpi * exp(-(y * y)) + y * excess);
  }
  return copySign(select(equal(tail, 0), INFINITY, y), center);
}

//===----------------------------------------------------------------------===//
// Series of any length
//===----------------------------------------------------------------------===//

/// Calls a function of runtime/special, in float64. The operands broadcast.
static Tensor sumSeries(llvm::StringRef function,
                        llvm::ArrayRef<Tensor> operands) {
  Shape shape;
  for (const Tensor &x : operands)
    shape = broadcastShapes(shape, x.getShape());
  Arguments arguments;
  for (const Tensor &x : operands)
    arguments.push_back(broadcastTo(
        elementwise(
            [](X v) { return convert(expectFloat(v), dtype::float64()); }, x),
        shape));
  bool isWide = operands.back().getType().isF64();
  arguments.append(
      {Scalar(product(shape)), Scalar(isWide ? 0x1p-51 : 0x1p-30)});
  return callRuntime("firn_rt_" + function, arguments,
                     uninitialized(shape, dtype::float64()))[0];
}

/// For a whole n above 0, this is (-1)^(n + 1) n! zeta(n + 1, x).
static Tensor polygamma(Node &node) {
  Tensor orders = convert(node.input(0), dtype::float64());
  return elementwise(
      [](X n, X x, X zeta) {
        Scalar size = exp(logGamma(n + 1)) * zeta;
        Scalar half = (n + 1) / 2;
        Scalar value =
            convert(select(equal(floor(half), half), size, -size), x.getType());
        // Unlike Digamma, it has no value at 0.
        Scalar first = select(equal(x, 0), NAN, digamma(x));
        return select((n >= 0) & equal(floor(n), n),
                      select(n > 0, value, first), NAN);
      },
      orders, node.input(1), sumSeries("zeta", {orders + 1, node.input(1)}));
}

//===----------------------------------------------------------------------===//
// Bessel functions
//===----------------------------------------------------------------------===//

/// The modified function of the first kind, times exp(-|x|) if it is scaled.
/// The asymptotic series takes over where its least term is below rounding.
template <int Order, bool IsScaled> static Scalar bessel(X x) {
  bool isWide = expectFloat(x).getType().isF64();
  double large = isWide ? 19 : 9;
  llvm::SmallVector<double> near = {1}, far = {1 / std::sqrt(2 * pi)};
  for (int k : llvm::seq(1, isWide ? 38 : 17))
    near.push_back(near.back() / (k * (k + Order)));
  for (int k : llvm::seq(1, isWide ? 30 : 12))
    far.push_back(far.back() * ((2 * k - 1) * (2 * k - 1) - 4 * Order) /
                  (8 * k));

  Scalar size = abs(expectFloat(x)), half = 0.5 * size, isNear = size < large;
  Scalar sum =
      select(isNear, polynomial(half * half, near) * (Order ? half : 1),
             polynomial(1 / size, far) / sqrt(size));
  sum =
      sum * exp(IsScaled ? select(isNear, -size, 0) : select(isNear, 0, size));
  return Order ? copySign(sum, x) : sum;
}

void addSpecialFunctionsRules(RuleTable &rules) {
  auto addSeries = [&](llvm::StringRef op, llvm::StringRef signature,
                       llvm::StringRef function) {
    rules.add(op, signature, [function](Node &node) {
      return convert(sumSeries(function, node.inputs()), node.getOutputType());
    });
  };
  addSeries("Igamma", "T, T -> T", "lower_gamma");
  addSeries("Igammac", "T, T -> T", "upper_gamma");
  addSeries("Betainc", "T, T, T -> T", "beta");
  addSeries("Zeta", "T, T -> T", "zeta");
  rules.add("Polygamma", "T, T -> T", polygamma);
  rules.unary("BesselI0", bessel<0, false>);
  rules.unary("BesselI0e", bessel<0, true>);
  rules.unary("BesselI1", bessel<1, false>);
  rules.unary("BesselI1e", bessel<1, true>);

  rules.unary("Lgamma", logGamma);
  rules.unary("Digamma", digamma);
  rules.unary("Erfinv", [](X x) { return invertErf(x, 1 - abs(x)); });
  rules.unary("Ndtri", [](X p) {
    return std::numbers::sqrt2 * invertErf(2 * p - 1, 2 * min(p, 1 - p));
  });
}

} // namespace firn
