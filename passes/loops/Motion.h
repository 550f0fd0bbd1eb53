// Which ops the loop passes may move.

#ifndef FIRN_PASSES_LOOPS_MOTION_H
#define FIRN_PASSES_LOOPS_MOTION_H

#include "dialects/firn/FirnOps.h"

namespace firn {

/// Whether `op` does the same whenever, and however often, it runs. A check
/// qualifies, provided that it stays ahead of the ops that it protects.
inline bool canMove(mlir::Operation *op) {
  auto visit = [](mlir::Operation *inner) {
    bool isHarmless = inner->getNumRegions() > 0 ||
                      mlir::isMemoryEffectFree(inner) ||
                      mlir::isa<CheckOp, StoreOp, CurrentOp>(inner);
    return isHarmless ? mlir::WalkResult::advance()
                      : mlir::WalkResult::interrupt();
  };
  return !op->walk(visit).wasInterrupted();
}

} // namespace firn

#endif
