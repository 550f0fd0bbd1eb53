// Has a map compute its elements in a tensor that exists already.

#ifndef FIRN_DIALECTS_FIRN_MAPTOUPDATE_H
#define FIRN_DIALECTS_FIRN_MAPTOUPDATE_H

#include "dialects/firn/FirnOps.h"

namespace firn {

/// Moves the body of `map` into an update that stores each element at its own
/// point of `destination`. The caller erases the map.
inline UpdateOp moveIntoUpdate(mlir::ImplicitLocOpBuilder &builder, MapOp map,
                               mlir::Value destination) {
  auto update =
      UpdateOp::create(builder, destination, map.getDynamicExtents(),
                       map.getStaticExtents(), llvm::ArrayRef<int64_t>());
  update.getRegion().takeBody(map.getRegion());
  mlir::Block &body = update.getBlock();
  mlir::Operation *yield = &body.back();
  mlir::OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPoint(yield);
  StoreOp::create(builder, yield->getOperand(0), body.getArguments());
  yield->erase();
  return update;
}

} // namespace firn

#endif
