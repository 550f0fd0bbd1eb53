// Lowering, for the passes that run it and for control flow.

#ifndef FIRN_PASSES_LOWER_LOWERTF_H
#define FIRN_PASSES_LOWER_LOWERTF_H

#include "mlir/IR/BuiltinOps.h"

namespace firn {

/// Is told the type that a result of a `tf` op turns out to have. It may be
/// told several times, of copies of the op; the last time counts.
using TypeObserver = llvm::function_ref<void(mlir::OpResult, mlir::Type)>;

/// After a failure, which it reports, `module` is only fit to be erased.
mlir::LogicalResult lowerModule(mlir::ModuleOp module, TypeObserver observe);

/// Runs the rule of `op` at the insertion point, and replaces its results.
void lowerNode(mlir::Operation *op, TypeObserver observe);

enum HandlesFlag : bool { TensorsOnly, WithHandles };
/// Refuses what lowering cannot compute with, and then returns false.
bool checkDTypes(mlir::TypeRange types, HandlesFlag handles);

} // namespace firn

#endif
