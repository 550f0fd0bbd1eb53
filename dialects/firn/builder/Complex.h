// Complex arithmetic in terms of the parts, to which the operators of Scalar.h
// hand over. The operands of each function have one complex dtype.

#ifndef FIRN_DIALECTS_FIRN_BUILDER_COMPLEX_H
#define FIRN_DIALECTS_FIRN_BUILDER_COMPLEX_H

#include "dialects/firn/builder/Scalar.h"

namespace firn::complexes {

Scalar add(const Scalar &a, const Scalar &b);
Scalar subtract(const Scalar &a, const Scalar &b);
Scalar multiply(const Scalar &a, const Scalar &b);
Scalar divide(const Scalar &a, const Scalar &b);
Scalar areEqual(const Scalar &a, const Scalar &b);

Scalar negate(const Scalar &x);
Scalar magnitude(const Scalar &x);
Scalar exponential(const Scalar &x);
Scalar logarithm(const Scalar &x);
Scalar squareRoot(const Scalar &x);

} // namespace firn::complexes

#endif
