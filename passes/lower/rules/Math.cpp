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

//===----------------------------------------------------------------------===//
// Functions that take complex numbers too
//===----------------------------------------------------------------------===//

/// As in C, a factor of 0 outweighs one that is not finite.
static Scalar timesOrZero(X a, X b) {
  return select(isNaN(a * b) & (equal(a, 0) | equal(b, 0)), 0, a * b);
}

/// `along` times the cosine of z's imaginary part, and `across` times the sine.
/// An infinite real part keeps the result infinite at any phase.
static Scalar applyPhase(X z, X along, X across) {
  Scalar first = timesOrZero(along, elementary::cos(imag(z)));
  return makeComplex(
      select(isNaN(first) & equal(abs(real(z)), INFINITY), INFINITY, first),
      timesOrZero(across, elementary::sin(imag(z))));
}

static Scalar hyperbolicSine(X z) {
  if (!isComplex(z.getType()))
    return elementary::sinh(z);
  return applyPhase(z, elementary::sinh(real(z)), elementary::cosh(real(z)));
}

static Scalar hyperbolicCosine(X z) {
  if (!isComplex(z.getType()))
    return elementary::cosh(z);
  return applyPhase(z, elementary::cosh(real(z)), elementary::sinh(real(z)));
}

/// By the formula for a sum, in which nothing overflows.
static Scalar hyperbolicTangent(X z) {
  if (!isComplex(z.getType()))
    return tanh(z);
  Scalar along = tanh(real(z)), across = elementary::tan(imag(z));
  Scalar sum = makeComplex(along, across) / makeComplex(1, along * across);
  Scalar isFar = equal(abs(real(z)), INFINITY);
  return makeComplex(
      select(isFar | equal(real(z), 0), along, real(sum)),
      select(equal(imag(z), 0), imag(z), select(isFar, 0, imag(sum))));
}

static Scalar timesI(X z) { return makeComplex(-imag(z), real(z)); }

static Scalar sine(X z) {
  return isComplex(z.getType()) ? -timesI(hyperbolicSine(timesI(z)))
                                : elementary::sin(z);
}

static Scalar cosine(X z) {
  return isComplex(z.getType()) ? hyperbolicCosine(timesI(z))
                                : elementary::cos(z);
}

static Scalar tangent(X z) {
  return isComplex(z.getType()) ? -timesI(hyperbolicTangent(timesI(z)))
                                : elementary::tan(z);
}

void addMathRules(RuleTable &rules) {
  constexpr llvm::StringLiteral onlyReal = "Complex dtypes are not supported.";
  rules.unary("Floor", floor);
  rules.unary("Ceil", ceil);
  rules.unary("Round", round);
  rules.unary("Rint", round);
  rules.binary("NextAfter", nextAfter, "T, T -> T=float32");

  rules.unary("Sqrt", sqrt);
  rules.unary("Rsqrt", rsqrt);
  rules.unary("Exp", exp);
  rules.unary("Expm1", elementary::expm1).limit(onlyReal);
  rules.unary("Log", log);
  rules.unary("Log1p", elementary::log1p).limit(onlyReal);
  rules.unary("Erf", applyMath<ErfOp>);
  rules.unary("Erfc", applyMath<ErfcOp>);

  rules.unary("Sin", sine);
  rules.unary("Cos", cosine);
  rules.unary("Tan", tangent);
  rules.unary("Asin", elementary::asin).limit(onlyReal);
  rules.unary("Acos", elementary::acos).limit(onlyReal);
  rules.unary("Atan", elementary::atan).limit(onlyReal);
  rules.binary("Atan2", elementary::atan2);

  rules.unary("Sinh", hyperbolicSine);
  rules.unary("Cosh", hyperbolicCosine);
  rules.unary("Tanh", hyperbolicTangent);
  rules.unary("Asinh", elementary::asinh).limit(onlyReal);
  rules.unary("Acosh", elementary::acosh).limit(onlyReal);
  rules.unary("Atanh", elementary::atanh).limit(onlyReal);
}

} // namespace firn
