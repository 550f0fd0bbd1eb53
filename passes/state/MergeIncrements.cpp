// Finds the assignments that add to a counter, and adds up those that nothing
// can tell apart.

#include "dialects/firn/DeadCode.h"
#include "passes/Passes.h"
#include "passes/state/Writes.h"

#include "mlir/IR/Matchers.h"

namespace firn {
#define GEN_PASS_DEF_MERGEINCREMENTS
#include "passes/Passes.h.inc"
} // namespace firn

using namespace mlir;
using namespace firn;

/// Whether `value` is what the variable holds just before `assign`.
static bool isOldValue(Value value, AssignOp assign, const Writes &writes) {
  auto load = value.getDefiningOp<LoadOp>();
  auto read = load ? load.getSource().getDefiningOp<ReadOp>() : nullptr;
  return read && read.getVariable() == assign.getVariable() &&
         read->getBlock() == assign->getBlock() &&
         !writes.areBetween(read.getVariableAttr().getAttr(), read, assign);
}

/// What `assign` adds to its variable; null if it does something else.
static Value findAmount(AssignOp assign, const Writes &writes) {
  auto elements = assign.getValue().getDefiningOp<tensor::FromElementsOp>();
  if (!elements || elements.getType().getRank() != 0)
    return nullptr;
  Operation *step = elements.getElements()[0].getDefiningOp();
  if (!isa_and_present<arith::AddIOp, arith::SubIOp>(step))
    return nullptr;
  Value left = step->getOperand(0), right = step->getOperand(1);
  if (isa<arith::AddIOp>(step) && isOldValue(right, assign, writes))
    return left;
  if (!isOldValue(left, assign, writes))
    return nullptr;
  if (isa<arith::AddIOp>(step))
    return right;
  ImplicitLocOpBuilder builder(assign.getLoc(), assign);
  Value zero = arith::ConstantIntOp::create(builder, right.getType(), 0);
  return builder.createOrFold<arith::SubIOp>(zero, right);
}

static void recognize(func::FuncOp function, const CalleeWrites &callees) {
  SmallVector<std::pair<AssignOp, Value>> steps;
  Writes writes(function, callees);
  for (AssignOp assign : getOpsOutsideBodies<AssignOp>(function))
    if (Value amount = findAmount(assign, writes))
      steps.emplace_back(assign, amount);
  for (auto [assign, amount] : steps) {
    ImplicitLocOpBuilder builder(assign.getLoc(), assign);
    IncrementOp::create(builder, assign.getVariableAttr(), amount);
    assign.erase();
  }
}

/// Integers wrap around, so constants may be taken out of a sum in any order.
static Value add(ImplicitLocOpBuilder &builder, Value a, Value b) {
  if (matchPattern(a, m_Constant()))
    std::swap(a, b);
  Operation *inner = a.getDefiningOp();
  if (matchPattern(b, m_Constant()) &&
      isa_and_present<arith::AddIOp, arith::SubIOp>(inner) &&
      matchPattern(inner->getOperand(1), m_Constant())) {
    a = inner->getOperand(0);
    b = isa<arith::AddIOp>(inner)
            ? builder.createOrFold<arith::AddIOp>(b, inner->getOperand(1))
            : builder.createOrFold<arith::SubIOp>(b, inner->getOperand(1));
  }
  return builder.createOrFold<arith::AddIOp>(a, b);
}

/// An increment waits for the next, unless the counter is looked at in between
/// or the call may end there.
static void merge(Block &block) {
  DenseMap<StringAttr, IncrementOp> waiting;
  for (Operation &op : block) {
    if (auto increment = dyn_cast<IncrementOp>(op)) {
      if (IncrementOp earlier = std::exchange(
              waiting[increment.getVariableAttr().getAttr()], increment)) {
        ImplicitLocOpBuilder builder(op.getLoc(), &op);
        increment.getAmountMutable().assign(
            add(builder, earlier.getAmount(), increment.getAmount()));
        earlier.erase();
      }
    } else if (auto variables = getAccessedVariables(&op); !variables.empty()) {
      for (StringAttr variable : variables)
        waiting.erase(variable);
    } else if (!waiting.empty() && !isMemoryEffectFree(&op)) {
      waiting.clear();
    }
    if (isControlFlow(&op))
      for (Region &region : op.getRegions())
        llvm::for_each(region, merge);
  }
}

static void mergeIncrements(func::FuncOp function,
                            const CalleeWrites &callees) {
  recognize(function, callees);
  eraseDeadCode(function.front());
  merge(function.front());
  eraseDeadCode(function.front());
}

namespace {
struct MergeIncrements : firn::impl::MergeIncrementsBase<MergeIncrements> {
  void runOnOperation() override {
    forEachFunctionWithState(getOperation(), mergeIncrements);
  }
};
} // namespace
