// Elementary functions as straight-line arithmetic, which vectorises where a
// call to libm would not. They are good to a few units in the last place, and
// keep libm's special values. Powers and trigonometry of float64 go to libm.

#ifndef FIRN_PASSES_LOWER_RULES_ELEMENTARY_H
#define FIRN_PASSES_LOWER_RULES_ELEMENTARY_H

#include "dialects/firn/builder/Tensor.h"

namespace firn::elementary {

Scalar expm1(const Scalar &x);
Scalar log1p(const Scalar &x);
Scalar pow(const Scalar &x, const Scalar &y);

Scalar sin(const Scalar &x);
Scalar cos(const Scalar &x);
Scalar tan(const Scalar &x);
Scalar asin(const Scalar &x);
Scalar acos(const Scalar &x);
Scalar atan(const Scalar &x);
Scalar atan2(const Scalar &y, const Scalar &x);

Scalar sinh(const Scalar &x);
Scalar cosh(const Scalar &x);
Scalar asinh(const Scalar &x);
Scalar acosh(const Scalar &x);
Scalar atanh(const Scalar &x);

/// The constant term comes first.
Scalar polynomial(const Scalar &x, llvm::ArrayRef<double> coefficients);
/// The first terms of the sum of `z^k / (first + step * k)!`.
Scalar factorialSeries(const Scalar &z, int first, int step, int terms);

inline Scalar copySign(const Scalar &magnitude, const Scalar &sign) {
  return applyMath<mlir::math::CopySignOp>(magnitude, sign);
}

} // namespace firn::elementary

#endif
