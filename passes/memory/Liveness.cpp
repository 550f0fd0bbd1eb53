// One walk finds the last use of each tensor in each block that sees it.

#include "passes/memory/Liveness.h"

using namespace mlir;
using namespace firn;

MutableArrayRef<OpOperand> firn::getDestinations(Operation *op) {
  if (isa<CallOp>(op))
    return op->getOpOperands().take_back(op->getNumResults());
  return op->getOpOperands().take_front(isa<LaunchOp>(op));
}

/// Whether the elements are at most copied, which undefined ones need not be.
static bool isHandedOver(OpOperand &use) {
  Operation *op = use.getOwner();
  return isa<scf::WhileOp>(op) || op->hasTrait<OpTrait::IsTerminator>() ||
         llvm::is_contained(llvm::make_pointer_range(getDestinations(op)),
                            &use);
}

Liveness::Liveness(func::FuncOp function) {
  for (Operation *op : getOpsOutsideBodies(function)) {
    if (isa<ReshapeOp, tensor::DimOp>(op))
      continue;
    for (OpOperand &use : op->getOpOperands()) {
      Value value = skipReshapes(use.get());
      if (isa<TensorType>(value.getType()) &&
          !(value.getDefiningOp<tensor::EmptyOp>() && isHandedOver(use)))
        addUse(value, op);
    }
  }
}

void Liveness::addUse(Value tensor, Operation *user) {
  for (;; user = user->getParentOp()) {
    LastUse &last = lastUses[{tensor, user->getBlock()}];
    // An earlier use in this block has told the outer blocks already.
    bool isKnown = last.user;
    last = {user, last.user == user};
    if (isKnown || user->getBlock() == tensor.getParentBlock())
      return;
  }
}

bool Liveness::diesAt(Value tensor, Operation *user) const {
  for (;; user = user->getParentOp()) {
    if (lastUses.lookup({tensor, user->getBlock()}).user != user)
      return false;
    if (user->getBlock() == tensor.getParentBlock())
      return true;
    // The next iteration needs what a loop captures.
    if (!isa<scf::IfOp>(user->getParentOp()))
      return false;
  }
}
