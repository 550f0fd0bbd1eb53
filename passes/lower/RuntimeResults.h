// Calls of the runtime whose results have sizes that depend on data.

#ifndef FIRN_PASSES_LOWER_RUNTIMERESULTS_H
#define FIRN_PASSES_LOWER_RUNTIMERESULTS_H

#include "dialects/firn/builder/Tensor.h"

namespace firn {

/// As `callRuntime`, for a function that also makes a vector of each dtype in
/// `vectors`. Its last parameter is an array with a `SizedResult` for each; see
/// runtime/core/Growing.h. Returns the destinations, and then the vectors.
llvm::SmallVector<Tensor>
callRuntimeForVectors(const llvm::Twine &function,
                      llvm::ArrayRef<std::variant<Tensor, Scalar>> arguments,
                      llvm::ArrayRef<Tensor> destinations,
                      llvm::ArrayRef<DType> vectors);

/// The `firn_dtype` of `type`. Refuses one that has none.
int64_t findDTypeCode(DType type);

} // namespace firn

#endif
