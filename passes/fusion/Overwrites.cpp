// Finds the ops that reuse the memory of a tensor that control flow carries.

#include "passes/fusion/Overwrites.h"

using namespace mlir;
using namespace firn;

Overwrites::Overwrites(Operation *function) {
  // What control flow has handed over, and the updates of that.
  DenseSet<Value> carried;
  if (auto callee = cast<func::FuncOp>(function); callee.isPrivate())
    carried.insert_range(callee.getArguments());
  for (auto [position, op] : llvm::enumerate(getOpsOutsideBodies(function))) {
    positions[op] = position;
    if (auto loop = dyn_cast<scf::WhileOp>(op))
      carried.insert_range(loop.getAfterArguments());
    if (isControlFlow(op))
      carried.insert_range(op->getResults());
    else if (!isa<UpdateOp, scf::YieldOp>(op))
      continue;
    for (Value operand : llvm::map_range(op->getOperands(), skipReshapes))
      if (isa<TensorType>(operand.getType()) && carried.contains(operand)) {
        writers[operand].push_back(position);
        carried.insert_range(op->getResults());
      }
  }
}

bool Overwrites::delaysARead(MapOp producer, Operation *consumer) const {
  if (writers.empty())
    return false;
  unsigned from = positions.lookup(producer), to = positions.lookup(consumer);
  return producer
      ->walk([&](LoadOp load) {
        auto found = writers.find(skipReshapes(load.getSource()));
        if (found == writers.end())
          return WalkResult::advance();
        const unsigned *next = llvm::upper_bound(found->second, from);
        return next != found->second.end() && *next <= to
                   ? WalkResult::interrupt()
                   : WalkResult::advance();
      })
      .wasInterrupted();
}
