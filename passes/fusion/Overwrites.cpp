// Finds the ops that reuse the memory of a tensor that control flow carries, or
// that is read from a variable.

#include "passes/fusion/Overwrites.h"

#include "dialects/firn/StateOps.h"

using namespace mlir;
using namespace firn;

/// An update of a variable's value will be made in place.
static SmallVector<StringAttr, 1> getOverwrittenVariables(Operation *op) {
  if (auto update = dyn_cast<UpdateOp>(op))
    op = skipReshapes(update.getDestination()).getDefiningOp();
  else if (!isVariableWrite(op))
    return {};
  return op ? getAccessedVariables(op) : SmallVector<StringAttr, 1>();
}

Overwrites::Overwrites(Operation *function) {
  // What control flow has handed over, and the updates of that.
  DenseSet<Value> carried;
  // The values of each variable since its last write.
  DenseMap<StringAttr, SmallVector<Value>> reads;
  if (auto callee = cast<func::FuncOp>(function); callee.isPrivate())
    carried.insert_range(callee.getArguments());
  for (auto [position, op] : llvm::enumerate(getOpsOutsideBodies(function))) {
    positions[op] = position;
    if (auto read = dyn_cast<ReadOp>(op))
      reads[read.getVariableAttr().getAttr()].push_back(read.getValue());
    for (StringAttr variable : getOverwrittenVariables(op)) {
      variableWrites.push_back(position);
      for (Value read : std::exchange(reads[variable], {}))
        writers[read].push_back(position);
    }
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

static bool hasAnyIn(ArrayRef<unsigned> positions, unsigned after,
                     unsigned last) {
  const unsigned *next = llvm::upper_bound(positions, after);
  return next != positions.end() && *next <= last;
}

bool Overwrites::delaysACheck(MapOp producer, Operation *consumer) const {
  return hasAnyIn(variableWrites, positions.lookup(producer),
                  positions.lookup(consumer)) &&
         holds<CheckOp>(producer);
}

bool Overwrites::delaysARead(MapOp producer, Operation *consumer) const {
  if (writers.empty())
    return false;
  unsigned from = positions.lookup(producer), to = positions.lookup(consumer);
  return producer
      ->walk([&](LoadOp load) {
        auto found = writers.find(skipReshapes(load.getSource()));
        return found != writers.end() && hasAnyIn(found->second, from, to)
                   ? WalkResult::interrupt()
                   : WalkResult::advance();
      })
      .wasInterrupted();
}
