// The core dialect's ops on variables.

#ifndef FIRN_DIALECTS_FIRN_STATEOPS_H
#define FIRN_DIALECTS_FIRN_STATEOPS_H

#include "dialects/firn/FirnOps.h"

#define GET_OP_FWD_DEFINES
#include "dialects/firn/StateOps.h.inc"
#define GET_OP_CLASSES
#include "dialects/firn/StateOps.h.inc"

namespace firn {

/// The unit attribute of the entry that creating an instance runs. It has no
/// arguments and no results, and users cannot call it.
inline constexpr llvm::StringLiteral initializerAttr = "firn.initializer";
inline bool isInitializer(mlir::Operation *entry) {
  return entry->hasAttr(initializerAttr);
}

/// The unit attribute of a function that a `firn.callback` names.
inline constexpr llvm::StringLiteral callbackAttr = "firn.callback";

/// Whether a variable of this type always has the same bytes of an instance.
bool hasFixedPlace(mlir::TensorType type);

/// The symbols of the variables that `op` itself reads or writes.
llvm::SmallVector<mlir::StringAttr, 1>
getAccessedVariables(mlir::Operation *op);
/// Whether those accesses are writes.
inline bool isVariableWrite(mlir::Operation *op) {
  return mlir::isa<AssignOp, IncrementOp, ClearOp, CommitOp>(op);
}

} // namespace firn

#endif
