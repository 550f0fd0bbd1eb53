// Removes what branches yield and loops carry for no one, such as the list of a
// recurrent layer's outputs when only the last state is used.

#include "dialects/firn/Constness.h"
#include "passes/Passes.h"

namespace firn {
#define GEN_PASS_DEF_DROPUNUSEDRESULTS
#include "passes/Passes.h.inc"
} // namespace firn

using namespace mlir;
using namespace firn;

static bool isBranchOrLoop(Operation *op) {
  return isa<scf::IfOp, scf::WhileOp>(op);
}

namespace {
/// What the function's results and side effects depend on. A value that only
/// feeds itself round a loop is not among them.
class Needs {
public:
  explicit Needs(func::FuncOp function);
  bool has(Operation *op) const { return ops.contains(op); }
  bool has(Value value) const { return values.contains(value); }

private:
  void add(Operation *op);
  void addSources(Value value);

  DenseSet<Operation *> ops;
  SetVector<Value> values;
};
} // namespace

Needs::Needs(func::FuncOp function) {
  ops.insert(function);
  for (Operation *op : getOpsOutsideBodies(function))
    if (isa<func::ReturnOp>(op) ||
        (!isBranchOrLoop(op) && !isMemoryEffectFree(op)))
      add(op);
  // The list grows on the way.
  for (size_t done = 0; done < values.size();)
    addSources(values[done++]);
}

void Needs::add(Operation *op) {
  for (; ops.insert(op).second; op = op->getParentOp()) {
    if (auto branch = dyn_cast<scf::IfOp>(op))
      values.insert(branch.getCondition());
    else if (auto loop = dyn_cast<scf::WhileOp>(op))
      values.insert(loop.getConditionOp().getCondition());
    else
      values.insert_range(getInputs(op));
  }
}

void Needs::addSources(Value value) {
  auto argument = dyn_cast<BlockArgument>(value);
  Operation *op =
      argument ? argument.getOwner()->getParentOp() : value.getDefiningOp();
  add(op);
  if (!isBranchOrLoop(op))
    return;
  if (isa<TensorType>(value.getType()))
    values.insert_range(getCarriedSizes(value));
  unsigned number = argument ? argument.getArgNumber()
                             : cast<OpResult>(value).getResultNumber();
  values.insert(op->getResult(number));
  values.insert(op->getRegion(1).front().back().getOperand(number));
  values.insert((isa<scf::WhileOp>(op) ? op : &op->getRegion(0).front().back())
                    ->getOperand(number));
}

static void prune(Block &block, const Needs &needs);

static void pruneResults(Operation *op, const Needs &needs) {
  BitVector unused;
  for (Value result : op->getResults())
    unused.push_back(!needs.has(result));
  for (Region &region : op->getRegions())
    for (Block &block : region) {
      // A condition's first operand is not one of the carried values.
      BitVector operands(isa<scf::ConditionOp>(block.back()));
      for (unsigned number : llvm::seq(unused.size()))
        operands.push_back(unused[number]);
      block.back().eraseOperands(operands);
      prune(block, needs);
      if (isa<scf::WhileOp>(op))
        block.eraseArguments(unused);
    }
  if (unused.none())
    return;
  if (isa<scf::WhileOp>(op))
    op->eraseOperands(unused);
  IRRewriter(op).eraseOpResults(op, unused);
}

static void prune(Block &block, const Needs &needs) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block))) {
    if (!needs.has(&op) && !op.hasTrait<OpTrait::IsTerminator>())
      op.erase();
    else if (isBranchOrLoop(&op))
      pruneResults(&op, needs);
  }
}

namespace {
struct DropUnusedResults
    : firn::impl::DropUnusedResultsBase<DropUnusedResults> {
  void runOnOperation() override {
    prune(getOperation().front(), Needs(getOperation()));
  }
};
} // namespace
