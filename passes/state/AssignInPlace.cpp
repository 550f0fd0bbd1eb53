// Computes an assigned tensor in its variable, and not beside it. The planner
// does so for an update of a read that is assigned back at once, so that is the
// form which this pass makes.

#include "dialects/firn/DeadCode.h"
#include "dialects/firn/IndexAnalysis.h"
#include "dialects/firn/MapToUpdate.h"
#include "passes/Passes.h"
#include "passes/state/Writes.h"

namespace firn {
#define GEN_PASS_DEF_ASSIGNINPLACE
#include "passes/Passes.h.inc"
} // namespace firn

using namespace mlir;
using namespace firn;

static ReadOp getRead(Value tensor) {
  return skipReshapes(tensor).getDefiningOp<ReadOp>();
}

/// The nest whose only use is `assign`, if it can be delayed until then at no
/// cost: it cannot fail, and what it reads is not overwritten on the way.
static LoopsOp findDelayable(AssignOp assign, const Writes &writes) {
  Value value = assign.getValue();
  while (value.hasOneUse() && value.getDefiningOp<ReshapeOp>())
    value = value.getDefiningOp()->getOperand(0);
  auto nest = value.getDefiningOp<LoopsOp>();
  if (!nest || !value.hasOneUse() || nest->getBlock() != assign->getBlock() ||
      holds<CheckOp>(nest))
    return nullptr;
  auto isOverwritten = [&](Value operand) {
    ReadOp read = getRead(operand);
    return read &&
           writes.areBetween(read.getVariableAttr().getAttr(), nest, assign);
  };
  WalkResult result = nest->walk([&](Operation *op) {
    return llvm::any_of(op->getOperands(), isOverwritten)
               ? WalkResult::interrupt()
               : WalkResult::advance();
  });
  return result.wasInterrupted() ? nullptr : nest;
}

/// The loads of the variable's old value, if each reads the element that its
/// point replaces.
static std::optional<SmallVector<LoadOp>>
findOwnLoads(MapOp map, AssignOp assign, const Writes &writes) {
  IndexAnalysis indices;
  Shape point = indices.get(map.getBlock().getArguments());
  Shape shape = indices.getExtents(map);
  for (auto [loop, size] : llvm::zip(point, shape))
    loop = size == 1 ? Index(0) : loop;
  Index own = linearize(point, shape);

  SmallVector<LoadOp> loads;
  WalkResult result = map.walk([&](LoadOp load) {
    ReadOp read = getRead(load.getSource());
    if (!read || read.getVariable() != assign.getVariable())
      return WalkResult::advance();
    loads.push_back(load);
    bool isCurrent =
        read->getBlock() == assign->getBlock() &&
        !writes.areBetween(read.getVariableAttr().getAttr(), read, assign);
    return isCurrent && load->getParentOp() == map &&
                   indices.getOffset(load) == own
               ? WalkResult::advance()
               : WalkResult::interrupt();
  });
  return result.wasInterrupted() ? std::nullopt : std::optional(loads);
}

static void makeUpdate(MapOp map, AssignOp assign, VariableOp variable,
                       ArrayRef<LoadOp> ownLoads) {
  ImplicitLocOpBuilder builder(map.getLoc(), assign);
  Value old = ReadOp::create(builder, variable).getValue();
  if (old.getType() != map.getType())
    old = ReshapeOp::create(builder, map.getType(), old, ValueRange());
  UpdateOp update = moveIntoUpdate(builder, map, old);
  Block &body = update.getBlock();
  for (LoadOp load : ownLoads) {
    builder.setInsertionPoint(load);
    load.replaceAllUsesWith(
        CurrentOp::create(builder, load.getType(), body.getArguments())
            .getResult());
    load.erase();
  }
  map.replaceAllUsesWith(update.getResult());
  map.erase();
}

/// Brings the reshapes between the nest and `assign` along.
static void moveViewsTo(AssignOp assign, Operation *nest) {
  Operation *next = assign;
  for (Operation *op = assign.getValue().getDefiningOp(); op != nest;
       op = op->getOperand(0).getDefiningOp())
    op->moveBefore(std::exchange(next, op));
  nest->moveBefore(next);
}

namespace {
struct AssignInPlace : firn::impl::AssignInPlaceBase<AssignInPlace> {
  struct Rewrite {
    AssignOp assign;
    LoopsOp nest;
    SmallVector<LoadOp> ownLoads;
  };

  void rewrite(func::FuncOp function, const SymbolTable &symbols,
               const CalleeWrites &callees) {
    Writes writes(function, callees);
    SmallVector<Rewrite> rewrites;
    for (AssignOp assign : getOpsOutsideBodies<AssignOp>(function)) {
      LoopsOp nest = findDelayable(assign, writes);
      auto map = dyn_cast_if_present<MapOp>(nest.getOperation());
      auto variable = symbols.lookup<VariableOp>(assign.getVariable());
      if (nest && !map && getRead(nest->getOperand(0)))
        rewrites.push_back({assign, nest, {}});
      if (map && hasFixedPlace(variable.getType()) && !variable.getFrozen() &&
          hasFixedPlace(map.getType()) &&
          map.getType().getNumElements() == variable.getType().getNumElements())
        if (auto loads = findOwnLoads(map, assign, writes))
          rewrites.push_back({assign, nest, *loads});
    }
    for (auto &[assign, nest, ownLoads] : rewrites) {
      if (auto map = dyn_cast<MapOp>(*nest))
        makeUpdate(map, assign,
                   symbols.lookup<VariableOp>(assign.getVariable()), ownLoads);
      moveViewsTo(assign, skipReshapes(assign.getValue()).getDefiningOp());
    }
    eraseDeadCode(function.front());
  }

  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    forEachFunctionWithState(getOperation(), [&](func::FuncOp function,
                                                 const CalleeWrites &callees) {
      rewrite(function, symbols, callees);
    });
  }
};
} // namespace
