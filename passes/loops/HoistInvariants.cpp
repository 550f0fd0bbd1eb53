// Computes before a loop what is the same in every iteration. Whatever can fail
// or costs time goes behind a test of the loop's condition, so a loop that does
// not run still does nothing.

#include "dialects/firn/Constness.h"
#include "dialects/firn/DeadCode.h"
#include "dialects/firn/StateOps.h"
#include "passes/Passes.h"
#include "passes/loops/Motion.h"

#include "mlir/IR/Matchers.h"

namespace firn {
#define GEN_PASS_DEF_HOISTINVARIANTS
#include "passes/Passes.h.inc"
} // namespace firn

using namespace mlir;
using namespace firn;

/// On a loop that is behind such a test already.
static constexpr llvm::StringLiteral enteredAttr = "firn.entered";

static bool isFree(Operation *op) {
  return isPure(op) && !isa<ContractOp, ConvOp, PadOp, scf::IfOp>(op);
}

static SmallVector<Operation *> findInvariants(Block &block) {
  SmallVector<Operation *> invariants;
  DenseSet<Value> results;
  auto isInvariant = [&](Value value) {
    return value.getParentBlock() != &block || results.contains(value);
  };
  bool hasWritten = false;
  for (Operation &op : block.without_terminator())
    if (llvm::all_of(op.getOperands(), isInvariant) && canMove(&op) &&
        llvm::all_of(getInputs(&op), isInvariant)) {
      // A write persists if a later check fails, which protects what follows.
      if (hasWritten && holds<CheckOp>(&op))
        break;
      invariants.push_back(&op);
      results.insert_range(op.getResults());
    } else {
      hasWritten |= holds<AssignOp, IncrementOp, ClearOp, CommitOp>(&op);
    }
  return invariants;
}

/// The condition on the initial values; null if it is not one to evaluate
/// twice.
static Value emitFirstCondition(scf::WhileOp loop) {
  auto ops = loop.getBeforeBody()->without_terminator();
  if (llvm::any_of(ops, [](Operation &op) {
        return isControlFlow(&op) || !canMove(&op);
      }))
    return nullptr;
  OpBuilder builder(loop);
  IRMapping mapping;
  mapping.map(loop.getBeforeArguments(), loop.getInits());
  for (Operation &op : ops) {
    SmallVector<Value> folded;
    if (succeeded(builder.tryFold(builder.clone(op, mapping), folded)))
      mapping.map(op.getResults(), folded);
  }
  return mapping.lookupOrDefault(loop.getConditionOp().getCondition());
}

/// Puts `loop` in a branch that is taken if it runs at least once.
static LogicalResult guard(scf::WhileOp loop) {
  if (loop->hasAttr(enteredAttr))
    return success();
  Value runs = emitFirstCondition(loop);
  if (!runs)
    return failure();
  ImplicitLocOpBuilder builder(loop.getLoc(), loop);
  loop->setAttr(enteredAttr, builder.getUnitAttr());
  if (matchPattern(runs, m_One()))
    return success();

  auto branch = scf::IfOp::create(builder, loop.getResultTypes(), runs,
                                  /*addThenBlock=*/true, /*addElseBlock=*/true);
  loop.replaceAllUsesWith(branch);
  builder.setInsertionPointToEnd(branch.thenBlock());
  loop->moveBefore(scf::YieldOp::create(builder, loop.getResults()));
  builder.setInsertionPointToEnd(branch.elseBlock());
  scf::YieldOp::create(builder, loop.getInits());
  return success();
}

static void hoist(scf::WhileOp loop) {
  for (Operation *op : findInvariants(*loop.getBeforeBody()))
    op->moveBefore(loop);
  SmallVector<Operation *> invariants = findInvariants(*loop.getAfterBody());
  if (llvm::all_of(invariants, isFree) || succeeded(guard(loop)))
    for (Operation *op : invariants)
      op->moveBefore(loop);
}

static void hoist(StripsOp strips) {
  SmallVector<Operation *> invariants = findInvariants(*strips.getBody());
  DenseSet<Operation *> leaving(llvm::from_range, invariants);
  auto leaves = [&](Operation *user) { return leaving.contains(user); };
  for (Operation *op : invariants)
    // Scratch memory is each strip's own.
    if (!isa<tensor::EmptyOp>(op) || llvm::all_of(op->getUsers(), leaves))
      op->moveBefore(strips);
}

namespace {
struct HoistInvariants : firn::impl::HoistInvariantsBase<HoistInvariants> {
  void runOnOperation() override {
    // Inner loops first, so that what leaves one may leave the next.
    for (StripsOp strips : getOpsOutsideBodies<StripsOp>(getOperation()))
      hoist(strips);
    auto loops = getOpsOutsideBodies<scf::WhileOp>(getOperation());
    for (scf::WhileOp loop : llvm::reverse(loops))
      hoist(loop);
    eraseDeadCode(getOperation().front());
  }
};
} // namespace
