// Each function reduces its argument to a short interval, and sums a series.

#include "passes/lower/rules/Elementary.h"

#include <numbers>

using namespace firn;
using namespace firn::elementary;
using namespace mlir::math;
using std::numbers::ln2, std::numbers::pi;
using X = const Scalar &;

/// Computes `formula` in float32, or in float64 for that dtype.
static Scalar computeAny(Scalar (*formula)(X), X x) {
  DType type = expectFloat(x).getType();
  return type.isF64() ? formula(x)
                      : convert(formula(convert(x, dtype::float32())), type);
}

/// Computes `formula` in float32, or else the op `Library`.
template <typename Library, typename Formula, typename... More>
static Scalar compute(Formula formula, X x, const More &...more) {
  DType type = x.getType(), single = dtype::float32();
  if (!isFloat(type) || type.isF64())
    return applyMath<Library>(x, more...);
  return convert(formula(convert(x, single), convert(more, single)...), type);
}

Scalar elementary::polynomial(X x, llvm::ArrayRef<double> coefficients) {
  Scalar sum = coefficients.back();
  for (double coefficient : llvm::reverse(coefficients.drop_back()))
    sum = sum * x + coefficient;
  return sum;
}

Scalar elementary::factorialSeries(X z, int first, int step, int terms) {
  llvm::SmallVector<double> coefficients;
  double reciprocal = 1;
  for (int n = 0; std::ssize(coefficients) < terms; reciprocal /= ++n)
    if (n >= first && (n - first) % step == 0)
      coefficients.push_back(reciprocal);
  return polynomial(z, coefficients);
}

static Scalar hasSignBit(X x) { return bitcast(x, dtype::int32()) < 0; }

//===----------------------------------------------------------------------===//
// Exponentials and logarithms
//===----------------------------------------------------------------------===//

Scalar elementary::expm1(X x) {
  return computeAny(
      [](X x) {
        int terms = x.getType().isF64() ? 15 : 8;
        return select(abs(x) < 0.5, x * factorialSeries(x, 1, 1, terms),
                      exp(x) - 1);
      },
      x);
}

/// The quotient undoes the rounding of `1 + x`.
Scalar elementary::log1p(X x) {
  return computeAny(
      [](X x) {
        Scalar sum = 1 + x;
        return select(equal(sum, 1) | equal(x, INFINITY), x,
                      log(sum) * (x / (sum - 1)));
      },
      x);
}

/// exp() multiplies the error of `y log x` by up to 88, so that product is
/// formed in float64, and what float32 cannot hold of it is applied afterwards.
static Scalar powerOfMagnitude(X x, X y) {
  DType wide = dtype::float64();
  Scalar exponent = convert(y, wide) * log(convert(x, wide));
  Scalar head = convert(exponent, x.getType());
  Scalar tail = convert(exponent - convert(head, wide), x.getType());
  Scalar result = exp(head) * (1 + select(abs(head) < 128, tail, 0));
  return select(equal(x, 1) | equal(y, 0), 1, result);
}

Scalar elementary::pow(X x, X y) {
  return compute<PowFOp>(
      [](X x, X y) {
        Scalar magnitude = powerOfMagnitude(abs(x), y);
        Scalar isWhole = equal(floor(y), y);
        Scalar isOdd = isWhole & notEqual(floor(y * 0.5), y * 0.5);
        return select((x < 0) & (x > -INFINITY) & !isWhole, NAN,
                      select(isOdd, copySign(magnitude, x), magnitude));
      },
      x, y);
}

//===----------------------------------------------------------------------===//
// Trigonometry
//===----------------------------------------------------------------------===//

namespace {
/// An angle as a number of quarter turns, and a rest of at most pi/4.
struct Angle {
  /// Beyond this, the products below are no longer exact.
  static constexpr double limit = 50'000;

  explicit Angle(X x) {
    // The sum has no bits left for a fraction, so it rounds to the count.
    constexpr double rounder = 0x1.8p23;
    Scalar sum = x * (2 / pi) + rounder, count = sum - rounder, rest = x;
    quarters = bitcast(sum, dtype::int32());
    // pi/2 in four pieces of 9 bits and a last one, after Cody and Waite.
    for (double piece :
         {0x1.92p+0, 0x1.fbp-12, 0x1.51p-22, 0x1.0bp-34, 0x1.184698p-44})
      rest = rest - count * piece;
    sine = rest * factorialSeries(-(rest * rest), 1, 2, 5);
    cosine = factorialSeries(-(rest * rest), 0, 2, 5);
  }

  /// The sine, `more` quarter turns further on.
  Scalar getSine(int more) const {
    Scalar turns = quarters + more;
    Scalar value = select(equal(turns & 1, 0), sine, cosine);
    return select(equal(turns & 2, 0), value, -value);
  }

  Scalar getTangent() const {
    Scalar isEven = equal(quarters & 1, 0);
    return select(isEven, sine, -cosine) / select(isEven, cosine, sine);
  }

  Scalar quarters;
  /// Of the rest.
  Scalar sine, cosine;
};
} // namespace

/// Huge angles are rare, and need hundreds of bits of pi: libm has them.
template <typename Library>
static Scalar ofAngle(X x, Scalar (*formula)(const Angle &)) {
  return compute<Library>(
      [&](X x) {
        return when(
            abs(x) > Angle::limit, [&] { return applyMath<Library>(x); },
            formula(Angle(x)));
      },
      x);
}

Scalar elementary::sin(X x) {
  return ofAngle<SinOp>(x, [](const Angle &angle) { return angle.getSine(0); });
}

Scalar elementary::cos(X x) {
  return ofAngle<CosOp>(x, [](const Angle &angle) { return angle.getSine(1); });
}

Scalar elementary::tan(X x) {
  return ofAngle<TanOp>(x,
                        [](const Angle &angle) { return angle.getTangent(); });
}

/// asin(|x|) up to 1/2, and above that acos(|x|) / 2. The polynomial is a
/// minimax fit of asin(s) / s in s^2, with a relative error of 5e-9.
static Scalar reducedArcsine(X x) {
  Scalar a = abs(x), isSmall = a <= 0.5;
  Scalar z = select(isSmall, a * a, 0.5 * (1 - a));
  return select(isSmall, a, sqrt(z)) *
         polynomial(z, {1, 0.166667525, 0.0749529762, 0.0454703786,
                        0.0241795009, 0.0421663334});
}

Scalar elementary::asin(X x) {
  return compute<AsinOp>(
      [](X x) {
        Scalar angle = reducedArcsine(x);
        return copySign(select(abs(x) <= 0.5, angle, pi / 2 - 2 * angle), x);
      },
      x);
}

Scalar elementary::acos(X x) {
  return compute<AcosOp>(
      [](X x) {
        Scalar angle = reducedArcsine(x);
        return select(abs(x) <= 0.5, pi / 2 - copySign(angle, x),
                      select(x > 0, 2 * angle, pi - 2 * angle));
      },
      x);
}

/// The angle of a point with no negative coordinate. The polynomial is a
/// minimax fit of atan(t) / t in t^2 up to 1, with a relative error of 2e-8.
static Scalar angleInQuadrant(X y, X x) {
  Scalar isSteep = y > x;
  Scalar t = select(isSteep, x, y) / select(isSteep, y, x);
  // 0/0 and infinity/infinity have angles too.
  t = select(equal(x, y), convert(y > 0, y.getType()), t);
  Scalar angle =
      t * polynomial(t * t, {1, -0.333331527, 0.199937728, -0.142110549,
                             0.10666003, -0.0755221056, 0.0432118147,
                             -0.0163678984, 0.00292068453});
  return select(isSteep, pi / 2 - angle, angle);
}

Scalar elementary::atan(X x) {
  return compute<AtanOp>(
      [](X x) { return copySign(angleInQuadrant(abs(x), 1), x); }, x);
}

Scalar elementary::atan2(X y, X x) {
  return compute<Atan2Op>(
      [](X y, X x) {
        Scalar angle = angleInQuadrant(abs(y), abs(x));
        return copySign(select(hasSignBit(x), pi - angle, angle), y);
      },
      y, x);
}

//===----------------------------------------------------------------------===//
// Hyperbolic functions
//===----------------------------------------------------------------------===//

/// exp(|x|) / 2, which is finite for a little longer than exp(|x|).
static Scalar halfExponential(X x) {
  Scalar root = exp(0.5 * abs(x));
  return 0.5 * root * root;
}

Scalar elementary::sinh(X x) {
  return computeAny(
      [](X x) {
        Scalar half = halfExponential(x);
        int terms = x.getType().isF64() ? 9 : 5;
        return select(abs(x) < 1, x * factorialSeries(x * x, 1, 2, terms),
                      copySign(half - 0.25 / half, x));
      },
      x);
}

Scalar elementary::cosh(X x) {
  return computeAny(
      [](X x) {
        Scalar half = halfExponential(x);
        return half + 0.25 / half;
      },
      x);
}

/// log(1 + excess), where `excess` is close to 2x for a large x, unless
/// squaring x has made it overflow.
static Scalar logOfExcess(X excess, X x) {
  Scalar isLarge = x > 0x1p60;
  return elementary::log1p(select(isLarge, x, excess)) +
         convert(isLarge, x.getType()) * ln2;
}

Scalar elementary::asinh(X x) {
  return computeAny(
      [](X x) {
        Scalar a = abs(x), excess = a + a * a / (1 + sqrt(1 + a * a));
        return copySign(logOfExcess(excess, a), x);
      },
      x);
}

Scalar elementary::acosh(X x) {
  return computeAny(
      [](X x) {
        return select(x < 1, NAN,
                      logOfExcess(x - 1 + sqrt((x - 1) * (x + 1)), x));
      },
      x);
}

Scalar elementary::atanh(X x) {
  return computeAny(
      [](X x) {
        return copySign(0.5 * elementary::log1p(2 * abs(x) / (1 - abs(x))), x);
      },
      x);
}
