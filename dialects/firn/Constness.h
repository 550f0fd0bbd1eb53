// Which values are the same in every call.

#ifndef FIRN_DIALECTS_FIRN_CONSTNESS_H
#define FIRN_DIALECTS_FIRN_CONSTNESS_H

#include "dialects/firn/FirnOps.h"

#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/SetOperations.h"

namespace firn {

/// The operands of `op`, and what its regions capture.
inline llvm::SetVector<mlir::Value> getInputs(mlir::Operation *op) {
  llvm::SetVector<mlir::Value> inputs(op->operand_begin(), op->operand_end());
  mlir::getUsedValuesDefinedAbove(op->getRegions(), inputs);
  return inputs;
}

/// Constants, and whatever is computed from them alone without a side effect.
/// Passes keep such work apart from the rest, so that it can be folded.
inline llvm::DenseSet<mlir::Value> findConstants(mlir::Block &block) {
  llvm::DenseSet<mlir::Value> constants;
  for (mlir::Operation *op : getOpsOutsideBodies(block.getParentOp())) {
    if (!isControlFlow(op) && llvm::set_is_subset(getInputs(op), constants) &&
        mlir::isMemoryEffectFree(op))
      constants.insert_range(op->getResults());
  }
  return constants;
}

} // namespace firn

#endif
