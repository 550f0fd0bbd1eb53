// Removal of unused ops.

#ifndef FIRN_DIALECTS_FIRN_DEADCODE_H
#define FIRN_DIALECTS_FIRN_DEADCODE_H

#include "mlir/IR/Block.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace firn {

/// One backward sweep, which is enough for structured code. Upstream's
/// canonicaliser and CSE take more than linear time on a long graph of maps.
inline void eraseDeadCode(mlir::Block &block) {
  for (mlir::Operation &op : llvm::make_early_inc_range(llvm::reverse(block))) {
    if (mlir::isOpTriviallyDead(&op)) {
      op.erase();
      continue;
    }
    for (mlir::Region &region : op.getRegions())
      for (mlir::Block &inner : region)
        eraseDeadCode(inner);
  }
}

} // namespace firn

#endif
