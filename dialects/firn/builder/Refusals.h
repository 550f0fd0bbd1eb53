// Refuses the dtypes that a scalar operation has no meaning for.

#ifndef FIRN_DIALECTS_FIRN_BUILDER_REFUSALS_H
#define FIRN_DIALECTS_FIRN_BUILDER_REFUSALS_H

#include "dialects/firn/builder/Complex.h"
#include "dialects/tf/DType.h"
#include "dialects/tf/TFDialect.h"

namespace firn {

/// A string is an opaque pointer and length, which can only be moved. Refuses
/// one, and then returns true.
inline bool refuseString(DType type) {
  if (mlir::isa<tf::StringType>(type))
    refuse("needs numbers, not strings");
  return mlir::isa<tf::StringType>(type);
}

/// Refuses a complex dtype, and then returns true.
inline bool refuseComplex(DType type) {
  if (isComplex(type))
    refuse("is not supported on " + tf::getDTypeName(type),
           "write it in terms of the real and imaginary parts");
  return isComplex(type);
}

} // namespace firn

#endif
