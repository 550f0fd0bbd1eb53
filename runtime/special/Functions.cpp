// Special functions whose series take as many terms as their arguments need.

#include "runtime/core/Parallel.h"

#include <math.h>

using namespace firn::rt;

/// `lgamma` writes a global, which threads would share.
static double logGamma(double x) {
  int sign;
  return lgamma_r(x, &sign);
}

namespace {
struct Fraction {
  double above, below;
};
} // namespace

/// 1 / (first + a(1) / (b(1) + a(2) / ...)) by Lentz's method, where `term(k)`
/// gives a(k) and b(k). NaN if that does not settle.
static double sumFraction(double first, double error, auto term) {
  constexpr int MostTerms = 200'000;
  auto avoidZero = [](double x) { return x == 0 ? 1e-300 : x; };
  double value = avoidZero(first), upper = value, lower = 0;
  for (int k = 1; k < MostTerms && !isnan(value); ++k) {
    auto [above, below] = term(k);
    upper = avoidZero(below + above / upper);
    lower = 1 / avoidZero(below + above * lower);
    value *= upper * lower;
    if (fabs(upper * lower - 1) <= error)
      return 1 / value;
  }
  return NAN;
}

/// The share of the gamma function's integral that lies above `x`, or below.
static double incompleteGamma(double a, double x, bool isUpper, double error) {
  // Beyond this, Wilson and Hilferty's normal form is the more exact.
  constexpr double Large = 1e7;
  if (x == 0 && !isUpper)
    return 0;
  if (!(a > 0 && x >= 0))
    return NAN;
  if (isinf(x))
    return !isUpper && a < x;
  if (a > Large) {
    double deviations = (cbrt(x / a) - 1 + 1 / (9 * a)) * 3 * sqrt(a);
    return erfc((isUpper ? deviations : -deviations) * M_SQRT1_2) / 2;
  }
  double factor = exp(a * log(x) - x - logGamma(a));
  if (x > a + 1) {
    double upper = factor * sumFraction(x + 1 - a, error, [&](int k) {
                     return Fraction{k * (a - k), x + 2 * k + 1 - a};
                   });
    return isUpper ? upper : 1 - upper;
  }
  double sum = 0;
  for (double term = 1 / a, n = a; term > sum * error; term *= x / ++n)
    sum += term;
  return isUpper ? 1 - factor * sum : factor * sum;
}

static double incompleteBeta(double a, double b, double x, double error) {
  if (a < 0 || b < 0 || (a == 0 && b == 0) || x < 0 || x > 1)
    return NAN;
  if (a == 0 || b == 0)
    return a == 0;
  if (x == 0 || x == 1)
    return x;
  double factor = exp(logGamma(a + b) - logGamma(a) - logGamma(b) + a * log(x) +
                      b * log1p(-x));
  auto getTail = [&](double p, double q, double y) {
    return factor / p * sumFraction(1, error, [&](int k) {
             int m = k / 2;
             double above = k % 2 ? -(p + m) * (p + q + m) : m * (q - m);
             return Fraction{above * y / ((p + (k - 1)) * (p + k)), 1};
           });
  };
  // The fraction settles quickly on the near side of the mean.
  return x < (a + 1) / (a + b + 2) ? getTail(a, b, x)
                                   : 1 - getTail(b, a, 1 - x);
}

/// The sum of (q + k)^-x for a positive q, by Euler and Maclaurin's formula.
static double sumPowers(double x, double q) {
  constexpr int Plain = 12;
  // B(2k) / (2k)!, for the Bernoulli numbers B.
  constexpr double Weights[] = {1. / 12,          -1. / 720,
                                1. / 30240,       -1. / 1209600,
                                1. / 47900160,    -691. / 1307674368000,
                                1. / 74724249600, -3617. / 10670622842880000.};
  double sum = 0;
  for (int k = 0; k < Plain; ++k)
    sum += pow(q + k, -x);
  double next = q + Plain, power = pow(next, -x);
  sum += pow(next, 1 - x) / (x - 1) + power / 2;
  if (power == 0)
    return sum;
  double derivative = power * x / next;
  for (double weight : Weights) {
    sum += weight * derivative;
    derivative *= (x + 1) * (x + 2) / (next * next);
    x += 2;
  }
  return sum;
}

static double hurwitzZeta(double x, double q) {
  if (x <= 1)
    return x == 1 ? INFINITY : NAN;
  if (!(q <= 0))
    return sumPowers(x, q);
  bool isEven = floor(x / 2) == x / 2;
  if (q == floor(q))
    return isEven ? INFINITY : NAN;
  if (x != floor(x))
    return NAN;
  // The terms with a negative base are the difference of two such sums.
  double gap = ceil(q) - q, negative = sumPowers(x, gap) - sumPowers(x, 1 - q);
  return sumPowers(x, 1 - gap) + (isEven ? negative : -negative);
}

/// Defines a function of tensors of one shape. `VALUE` is its element `i`. A
/// series ends once a term changes it by less than the share `error`.
#define FIRN_DEFINE(NAME, VALUE, ...)                                          \
  extern "C" void firn_rt_##NAME(                                              \
      firn_instance *instance, const char *, __VA_ARGS__, int64_t count,       \
      [[maybe_unused]] double error, double *result) {                         \
    constexpr int64_t CyclesPerElement = 500;                                  \
    parallelFor(instance, count, count * CyclesPerElement,                     \
                [&](int64_t begin, int64_t end) {                              \
                  for (int64_t i = begin; i < end; ++i)                        \
                    result[i] = VALUE;                                         \
                });                                                            \
  }
using In = const double *;
FIRN_DEFINE(lower_gamma, incompleteGamma(a[i], x[i], false, error), In a, In x)
FIRN_DEFINE(upper_gamma, incompleteGamma(a[i], x[i], true, error), In a, In x)
FIRN_DEFINE(beta, incompleteBeta(a[i], b[i], x[i], error), In a, In b, In x)
FIRN_DEFINE(zeta, hurwitzZeta(x[i], q[i]), In x, In q)
