// Compares the lifetime of each read with the writes of its variable.

#include "passes/memory/StateAliases.h"

#include "dialects/tf/TFDialect.h"

using namespace mlir;
using namespace firn;

/// The launch that may do the work of `assign` early, by updating what it has
/// read of the variable, because nothing can see the difference.
static LaunchOp findUpdate(AssignOp assign, const Liveness &liveness) {
  Value value = skipReshapes(assign.getValue());
  auto launch = value.getDefiningOp<LaunchOp>();
  if (!launch || launch.getChecked() ||
      launch->getBlock() != assign->getBlock() ||
      isa<tf::StringType>(launch.getType().getElementType()) ||
      liveness.getLastUser(value) != assign)
    return nullptr;
  Operation *next = launch->getNextNode();
  while (isa<ReshapeOp>(next) || isa<arith::ArithDialect>(next->getDialect()))
    next = next->getNextNode();
  Value old = skipReshapes(launch.getDestination());
  auto read = old.getDefiningOp<ReadOp>();
  return next == assign && read && read.getVariable() == assign.getVariable() &&
                 read->getBlock() == launch->getBlock() &&
                 liveness.isOnlyUse(old, launch)
             ? launch
             : nullptr;
}

DenseSet<Value> firn::findStateAliases(func::FuncOp function,
                                       const Liveness &liveness,
                                       const CalleeWrites &callees) {
  DenseSet<Value> aliases;
  DenseSet<Operation *> updates;
  Writes writes(function, callees, [&](Operation *write) -> Operation * {
    if (auto commit = dyn_cast<CommitOp>(write)) {
      Operation *launch = commit.getVector().getDefiningOp();
      aliases.insert_range(
          std::array<Value, 2>{commit.getVector(), launch->getOperand(0)});
      return launch;
    }
    auto assign = dyn_cast<AssignOp>(write);
    Operation *launch = assign ? findUpdate(assign, liveness) : nullptr;
    updates.insert(launch);
    return launch ? launch : write;
  });

  for (ReadOp read : getOpsOutsideBodies<ReadOp>(function)) {
    StringAttr variable = read.getVariableAttr().getAttr();
    Value value = read.getValue();
    Operation *last = liveness.getLastUser(value);
    if (last && writes.areBetween(variable, read, last))
      continue;
    if (last && updates.contains(last) &&
        skipReshapes(last->getOperand(0)) == value)
      aliases.insert(last->getResult(0));
    else if (last && !isa<AssignOp>(last) && writes.areInside(variable, last))
      continue;
    aliases.insert(value);
  }
  return aliases;
}
