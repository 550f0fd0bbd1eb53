// The dtypes and the starting values with which TensorFlow accumulates.

#ifndef FIRN_PASSES_LOWER_RULES_ACCUMULATORS_H
#define FIRN_PASSES_LOWER_RULES_ACCUMULATORS_H

#include "dialects/firn/builder/Tensor.h"

namespace firn {

/// 16-bit floats are too coarse, and too narrow, to hold a running total.
inline DType getAccumulatorType(DType type) {
  return type.isF16() || type.isBF16() ? dtype::float32() : type;
}

/// The narrower of int32 and int64 that can count to `limit`.
inline DType getCounterType(const Index &limit) {
  return llvm::isInt<32>(limit.getBounds().max) ? dtype::int32()
                                                : dtype::int64();
}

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
