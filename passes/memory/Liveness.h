// Where each tensor of a function is used for the last time.

#ifndef FIRN_PASSES_MEMORY_LIVENESS_H
#define FIRN_PASSES_MEMORY_LIVENESS_H

#include "dialects/firn/FirnOps.h"

namespace firn {

/// The operands that `op` writes, one for each of its results.
llvm::MutableArrayRef<mlir::OpOperand> getDestinations(mlir::Operation *op);

/// A use of a reshape counts as one of its source, and a use inside a region as
/// one by the op that holds the region.
class Liveness {
public:
  explicit Liveness(mlir::func::FuncOp function);

  /// In the block that defines `tensor`; null if nothing needs its elements.
  mlir::Operation *getLastUser(mlir::Value tensor) const {
    return lastUses.lookup({tensor, tensor.getParentBlock()}).user;
  }

  /// Whether nothing that can run after `user` needs the elements.
  bool diesAt(mlir::Value tensor, mlir::Operation *user) const;
  /// Whether, besides, `user` needs them as one operand only.
  bool isOnlyUse(mlir::Value tensor, mlir::Operation *user) const {
    return diesAt(tensor, user) &&
           !lastUses.lookup({tensor, user->getBlock()}).isRepeated;
  }

private:
  struct LastUse {
    mlir::Operation *user = nullptr;
    bool isRepeated = false;
  };

  void addUse(mlir::Value tensor, mlir::Operation *user);

  llvm::DenseMap<std::pair<mlir::Value, mlir::Block *>, LastUse> lastUses;
};

} // namespace firn

#endif
