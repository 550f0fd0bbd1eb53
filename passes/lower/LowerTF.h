// Lowering, for the passes that run it.

#ifndef FIRN_PASSES_LOWER_LOWERTF_H
#define FIRN_PASSES_LOWER_LOWERTF_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace firn {

/// Is told the type that a result of a `tf` op turns out to have.
using TypeObserver = llvm::function_ref<void(mlir::OpResult, mlir::Type)>;

/// After a failure, which it reports, `entry` is only fit to be erased.
mlir::LogicalResult lowerEntry(mlir::func::FuncOp entry, TypeObserver observe);

} // namespace firn

#endif
