// Every replica makes the same dataset, and they take its elements in turn. So
// they get just the batches that one process would, whatever the pipeline.

#include "passes/replicas/Datasets.h"

#include "dialects/firn/Replicas.h"
#include "dialects/tf/Closures.h"
#include "dialects/tf/ControlFlowOps.h"
#include "dialects/tf/DatasetLoops.h"
#include "dialects/tf/NodeLocation.h"
#include "passes/replicas/DatasetLoops.h"
#include "passes/replicas/Flatten.h"

using namespace mlir;

namespace firn::replicas {

/// The nodes of the functions that `root` names, and of those that they name.
static SmallVector<Operation *> getInnerNodes(Operation *root,
                                              const SymbolTable &symbols) {
  SetVector<Operation *> functions;
  auto addCallees = [&](Operation *op) {
    if (auto call = dyn_cast<tf::CallOp>(op))
      functions.insert(symbols.lookup(call.getCallee()));
    for (const tf::Closure &closure : tf::getClosures(op))
      if (Operation *callee = symbols.lookup(closure.callee.getAttr()))
        functions.insert(callee);
  };
  addCallees(root);
  SmallVector<Operation *> nodes;
  for (size_t next = 0; next < functions.size();)
    functions[next++]->walk([&](Operation *op) {
      nodes.push_back(op);
      addCallees(op);
    });
  return nodes;
}

static bool hasWrites(Operation *op, const SymbolTable &symbols) {
  return llvm::any_of(getInnerNodes(op, symbols), isWrite);
}

/// The loop that `op` starts, if its function writes a variable. Any other scan
/// stays in the pipeline, where it sees the elements of all replicas.
static SmallVector<Operation *, 3> getWritingLoop(Operation *op,
                                                  const SymbolTable &symbols) {
  if (getKind(op).ends_with("ScanDataset") && hasWrites(op, symbols))
    return tf::findLoopFrom(op);
  if (getKind(op) == "ReduceDataset" && hasWrites(op, symbols))
    return {op};
  return {};
}

LogicalResult exposeWrites(func::FuncOp entry, const SymbolTable &symbols) {
  for (bool hasChanged = true; std::exchange(hasChanged, false);) {
    if (failed(inlineCalls(entry, symbols)))
      return failure();
    llvm::MapVector<Operation *, SmallVector<Operation *, 3>> loops;
    entry.walk([&](Operation *op) {
      if (auto nodes = getWritingLoop(op, symbols); !nodes.empty())
        loops.try_emplace(nodes.back(), nodes);
    });
    for (ArrayRef<Operation *> nodes : llvm::make_second_range(loops))
      hasChanged |= iterateInstead(nodes, symbols);
  }
  auto check = [&](Operation *op) -> WalkResult {
    if (!hasWrites(op, symbols))
      return success();
    InFlightDiagnostic error = tf::emitNodeError(op->getLoc());
    error << "its function writes a variable, which replicas cannot keep equal";
    error.attachNote() << "write it in a loop over the dataset, as in "
                          "`for batch in dataset`";
    return error;
  };
  return failure(entry.walk(check).wasInterrupted());
}

Uses findIteratedDatasets(const Flow &flow, const Variation &variation,
                          const SymbolTable &symbols) {
  UseSet datasets;
  for (Operation *op : flow.getOps()) {
    if (getKind(op) == "MakeIterator" &&
        llvm::none_of(findSources(&op->getOpOperand(0)), [&](OpOperand *use) {
          return variation.readsOwnData(use->get().getDefiningOp());
        }))
      datasets.insert(&op->getOpOperand(0));
    if (getKind(op) != "OneShotIterator")
      continue;
    for (const tf::Closure &closure : tf::getClosures(op))
      if (auto factory = symbols.lookup<func::FuncOp>(closure.callee.getAttr()))
        datasets.insert_range(
            llvm::make_pointer_range(factory.front().back().getOpOperands()));
  }
  return datasets.takeVector();
}

/// Whether the number and the order of the elements hang on no element's value.
static bool keepsOrder(Operation *op) {
  constexpr std::array words{
      "Assert",   "Batch",   "Finalize",    "Map",       "Model",
      "Optimize", "Options", "Parallelism", "Prefetch",  "Repeat",
      "Shuffle",  "Skip",    "TakeDataset", "ThreadPool"};
  StringRef kind = getKind(op);
  return kind.contains("Dataset") && kind != "FlatMapDataset" &&
         llvm::any_of(words,
                      [&](StringRef word) { return kind.contains(word); });
}

void varyAugmentation(Value dataset, const SymbolTable &symbols) {
  for (Operation *op; keepsOrder(op = skipIdentities(dataset).getDefiningOp());
       dataset = op->getOperand(0))
    for (Operation *node : getInnerNodes(op, symbols))
      if (isStatefulRandom(node))
        node->setAttr(perReplicaAttr, BoolAttr::get(op->getContext(), true));
}

void takeShare(OpOperand &dataset) {
  OpBuilder builder(dataset.getOwner());
  Value whole = dataset.get();
  dataset.set(createNode(builder, whole.getLoc(), "firn.ShareDataset", whole,
                         whole.getType())
                  ->getResult(0));
}

} // namespace firn::replicas
