// Finds the loops that make strings, and ends their iterations with compaction.

#include "passes/lower/control/LoopStrings.h"

#include "passes/lower/Strings.h"

using namespace mlir;
using namespace firn;

static bool makesStrings(Operation *loop) {
  SymbolTableCollection symbols;
  auto module = loop->getParentOfType<ModuleOp>();
  SmallPtrSet<Operation *, 8> seen;
  SmallVector<Operation *> pending = {loop};
  auto visit = [&](Operation *op) {
    if (auto call = dyn_cast<func::CallOp>(op); call && module)
      if (Operation *callee =
              symbols.lookupSymbolIn(module, call.getCalleeAttr());
          callee && seen.insert(callee).second)
        pending.push_back(callee);
    return isa<CallOp>(op) && !isStringConstant(op) &&
                   llvm::any_of(op->getResultTypes(), isString)
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  while (!pending.empty())
    if (pending.pop_back_val()->walk(visit).wasInterrupted())
      return true;
  return false;
}

void firn::compactStrings(Operation *loop, ArrayRef<Tensor *> carried) {
  if (!makesStrings(loop))
    return;
  Tensor handle;
  {
    OpBuilder::InsertionGuard guard(TensorBuilder::get());
    TensorBuilder::get().setInsertionPoint(loop);
    handle =
        callRuntime("firn_rt_enter_loop", {}, uninitialized({}, dtype::int64()))
            .front();
  }
  callRuntime("firn_rt_start_compaction", {handle}, {});
  for (Tensor *x : carried)
    if (isString(x->getType()))
      *x = callRuntime("firn_rt_keep_strings", {handle, Scalar(x->getCount())},
                       *x)[0];
  callRuntime("firn_rt_end_compaction", {handle}, {});
}
