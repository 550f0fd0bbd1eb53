// Recognises the nodes and functions that together are one loop.

#include "dialects/tf/DatasetLoops.h"

using namespace mlir;

namespace firn::tf {

static StringRef getKind(Operation *op) {
  return op ? op->getName().stripDialect() : "";
}

/// The node that takes the dataset of `op` as its first input, if nothing else
/// reads it and both lie in one block.
static Operation *getOnlyReader(Operation *op) {
  if (!op->hasOneUse() || op->use_begin()->getOperandNumber() != 0)
    return nullptr;
  Operation *reader = *op->user_begin();
  return reader->getBlock() == op->getBlock() ? reader : nullptr;
}

SmallVector<Operation *, 3> findLoopFrom(Operation *scan) {
  SmallVector<Operation *, 3> nodes = {scan, getOnlyReader(scan)};
  if (getKind(nodes.back()).ends_with("TakeWhileDataset"))
    nodes.push_back(getOnlyReader(nodes.back()));
  if (getKind(nodes.back()) != "ReduceDataset")
    nodes.clear();
  return nodes;
}

/// What a function returns, before any Identity.
static SmallVector<Value> getReturned(func::FuncOp function) {
  SmallVector<Value> values = function.front().getTerminator()->getOperands();
  for (Value &value : values)
    while (getKind(value.getDefiningOp()) == "Identity")
      value = value.getDefiningOp()->getOperand(0);
  return values;
}

bool keepsScanState(func::FuncOp scanner, func::FuncOp reducer, size_t count) {
  SmallVector<Value> scanned = getReturned(scanner);
  SmallVector<Value> reduced = getReturned(reducer);
  if (reduced.size() != count || scanned.size() < 2 * count ||
      reducer.getNumArguments() < 2 * count)
    return false;
  return llvm::all_of(llvm::seq(count), [&](size_t i) {
    return scanned[count + i] == scanned[i] &&
           reduced[i] == reducer.getArgument(count + i);
  });
}

} // namespace firn::tf
