// Reads a variable before a loop that does not write it. What is computed from
// it, such as packed weights, is then an invariant like any other.

#include "passes/Passes.h"
#include "passes/state/Writes.h"

namespace firn {
#define GEN_PASS_DEF_HOISTREADS
#include "passes/Passes.h.inc"
} // namespace firn

using namespace mlir;
using namespace firn;

/// A read touches no element, so it is harmless where the loop does not run.
static void hoist(Operation *read, const Writes &writes) {
  StringAttr variable = getAccessedVariables(read).front();
  Operation *outermost = nullptr;
  for (auto loop = read->getParentOfType<scf::WhileOp>();
       loop && !writes.areInside(variable, loop);
       loop = loop->getParentOfType<scf::WhileOp>())
    outermost = loop;
  if (outermost)
    read->moveBefore(outermost);
}

static void hoistReads(func::FuncOp function, const CalleeWrites &callees) {
  Writes writes(function, callees);
  for (Operation *op : getOpsOutsideBodies(function))
    if (isa<ReadOp, IsInitializedOp>(op))
      hoist(op, writes);
}

namespace {
struct HoistReads : firn::impl::HoistReadsBase<HoistReads> {
  void runOnOperation() override {
    forEachFunctionWithState(getOperation(), hoistReads);
  }
};
} // namespace
