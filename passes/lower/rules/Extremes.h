// The values that TensorFlow starts a search for a minimum or a maximum from.

#ifndef FIRN_PASSES_LOWER_RULES_EXTREMES_H
#define FIRN_PASSES_LOWER_RULES_EXTREMES_H

#include "dialects/firn/builder/Tensor.h"

namespace firn {

/// `getIdentity`, with the largest finite number in place of infinity.
inline Scalar getFiniteIdentity(Reduction kind, DType type) {
  auto real = mlir::dyn_cast<mlir::FloatType>(type);
  if (!real || (kind != Reduction::Min && kind != Reduction::Max))
    return getIdentity(kind, type);
  return Scalar(llvm::APFloat::getLargest(real.getFloatSemantics(),
                                          /*Negative=*/kind == Reduction::Max)
                    .convertToDouble())
      .as(type);
}

} // namespace firn

#endif
