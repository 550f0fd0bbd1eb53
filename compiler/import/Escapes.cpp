// Restores dominance after a graph has been cut into regions.

#include "compiler/import/Escapes.h"

#include "compiler/import/Failure.h"
#include "compiler/import/Library.h"
#include "compiler/import/Ops.h"
#include "dialects/tf/ControlFlowOps.h"
#include "dialects/tf/NodeLocation.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using llvm::Error;

namespace firn::importer {

/// The uses of the region's own values that lie outside it.
static SmallVector<OpOperand *> findEscapes(Region &region) {
  SmallVector<OpOperand *> escapes;
  auto scan = [&](ValueRange values) {
    for (Value value : values)
      for (OpOperand &use : value.getUses())
        if (!region.isAncestor(use.getOwner()->getParentRegion()))
          escapes.push_back(&use);
  };
  scan(region.getArguments());
  for (Operation &op : region.front())
    scan(op.getResults());
  return escapes;
}

static void appendToYield(Region &region, Value value) {
  cast<tf::YieldOp>(region.front().back()).getValuesMutable().append(value);
}

/// The other branches yield a value that is never read.
static void yieldFromOneBranch(Operation *fork, Value value) {
  for (Region &region : fork->getRegions()) {
    if (&region == value.getParentRegion()) {
      appendToYield(region, value);
      continue;
    }
    auto builder = OpBuilder::atBlockTerminator(&region.front());
    NamedAttribute dtype("dtype", TypeAttr::get(getElementTypeOrSelf(value)));
    appendToYield(region, cantFail(createOp(builder, value.getLoc(),
                                            "FakeParam", {}, dtype))
                              ->getResult(0));
  }
}

static void exportFromBranches(Operation *fork) {
  SmallVector<Type> types(fork->getResultTypes());
  DenseMap<Value, unsigned> resultNumbers;
  SmallVector<OpOperand *> exported;
  for (Region &region : fork->getRegions())
    for (OpOperand *use : findEscapes(region)) {
      Value value = use->get();
      // A constant stays one if it is moved instead.
      if (Operation *op = value.getDefiningOp();
          op->getName().stripDialect() == "Const") {
        op->moveBefore(fork);
        continue;
      }
      exported.push_back(use);
      if (resultNumbers.try_emplace(value, types.size()).second) {
        types.push_back(value.getType());
        yieldFromOneBranch(fork, value);
      }
    }
  if (exported.empty())
    return;

  OperationState state(fork->getLoc(), fork->getName(), fork->getOperands(),
                       tf::getUnrankedTypes(types));
  for (Region &region : fork->getRegions())
    state.addRegion()->takeBody(region);
  Operation *wider = OpBuilder(fork).create(state);
  for (OpOperand *use : exported)
    use->set(wider->getResult(resultNumbers[use->get()]));
  fork->replaceAllUsesWith(
      wider->getResults().take_front(fork->getNumResults()));
  fork->erase();
}

static Error checkRepeatable(Operation *root) {
  Operation *culprit = nullptr;
  root->walk([&](Operation *op) {
    if (isa<tf::CallOp, tf::WhileOp>(op) ||
        isStateful(op->getName().stripDialect(), tf::TFDialect::getSchema(op)))
      culprit = op;
  });
  if (!culprit)
    return Error::success();
  return fail("{0} is in a loop's condition, but its value is also used in or "
              "after the body\nthat is not supported for a loop, a call or a "
              "stateful op; compute it in the body and carry it round",
              tf::describeNode(culprit->getLoc()));
}

/// Computes the values that `uses` read again, with `carried` for the arguments
/// of the condition.
static Error recompute(Region &condition, ArrayRef<OpOperand *> uses,
                       ValueRange carried, OpBuilder builder) {
  llvm::SetVector<Operation *> slice;
  auto need = [&](OpOperand *use) {
    if (Operation *op = use->get().getDefiningOp();
        op && op->getParentRegion() == &condition)
      slice.insert(op);
  };
  llvm::for_each(uses, need);
  // The slice grows as it is walked.
  for (size_t done = 0; done < slice.size();) {
    Operation *op = slice[done++];
    for (OpOperand &operand : op->getOpOperands())
      need(&operand);
    visitUsedValuesDefinedAbove(op->getRegions(), need);
  }

  IRMapping copies;
  copies.map(condition.getArguments(), carried);
  for (Operation &op : condition.front()) {
    if (!slice.contains(&op))
      continue;
    if (Error error = checkRepeatable(&op))
      return error;
    builder.clone(op, copies);
  }
  for (OpOperand *use : uses)
    use->set(copies.lookup(use->get()));
  return Error::success();
}

static Error exportFromCondition(tf::WhileOp loop) {
  Region &condition = loop.getCondition(), &body = loop.getBodyRegion();
  SmallVector<OpOperand *> inBody, afterLoop;
  for (OpOperand *use : findEscapes(condition))
    (body.isAncestor(use->getOwner()->getParentRegion()) ? inBody : afterLoop)
        .push_back(use);
  OpBuilder after(loop.getContext());
  after.setInsertionPointAfter(loop);
  if (Error error = recompute(condition, inBody, body.getArguments(),
                              OpBuilder::atBlockBegin(&body.front())))
    return error;
  return recompute(condition, afterLoop, loop.getResults(), after);
}

Error resolveEscapes(func::FuncOp function) {
  // Inner ops come first, so a value leaves one region at a time.
  SmallVector<Operation *> ops;
  function.walk([&](Operation *op) {
    if (isa<tf::IfOp, tf::CaseOp, tf::WhileOp>(op))
      ops.push_back(op);
  });
  for (Operation *op : ops) {
    if (!isa<tf::WhileOp>(op))
      exportFromBranches(op);
    else if (Error error = exportFromCondition(cast<tf::WhileOp>(op)))
      return error;
  }
  return Error::success();
}

} // namespace firn::importer
