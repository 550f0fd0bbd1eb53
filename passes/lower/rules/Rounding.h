// Conversions, roundings and interpolation, for ops whose result hangs on the
// last bit.

#ifndef FIRN_PASSES_LOWER_RULES_ROUNDING_H
#define FIRN_PASSES_LOWER_RULES_ROUNDING_H

#include "dialects/firn/builder/Scalar.h"

namespace firn {

inline Scalar toFloat(const Scalar &x) { return convert(x, dtype::float32()); }
inline Scalar toDouble(const Scalar &x) { return convert(x, dtype::float64()); }

/// To the nearest whole number. They differ in where a half goes.
inline Scalar roundAway(const Scalar &x) {
  return applyMath<mlir::math::RoundOp>(x);
}
inline Scalar roundToEven(const Scalar &x) {
  return applyMath<mlir::math::RoundEvenOp>(x);
}
inline Scalar roundUp(const Scalar &x) { return floor(x + 0.5); }

inline Scalar lerp(const Scalar &a, const Scalar &b, const Scalar &fraction) {
  return a + (b - a) * fraction;
}

} // namespace firn

#endif
