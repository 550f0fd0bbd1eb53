// Finds the stepwise values of a loop, and gives their maps one loop more.

#include "passes/loops/Stepwise.h"

#include "dialects/firn/Constness.h"
#include "dialects/firn/builder/Layout.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace firn;

/// Far more than a slice takes. It bounds the code that is copied.
static constexpr int64_t maxCost = 64;

Value firn::getTripCount(scf::WhileOp loop) {
  auto test =
      loop.getConditionOp().getCondition().getDefiningOp<arith::CmpIOp>();
  if (!test || test.getPredicate() != arith::CmpIPredicate::slt ||
      loop.getInits().empty() ||
      test.getLhs() != loop.getBeforeArguments()[0] ||
      !test.getLhs().getType().isIndex() ||
      test.getRhs().getParentBlock() == loop.getBeforeBody() ||
      !matchPattern(loop.getInits()[0], m_Zero()))
    return nullptr;
  IndexAnalysis indices;
  bool counts = indices.get(loop.getYieldOp().getOperand(0)) ==
                indices.get(loop.getAfterArguments()[0]) + 1;
  return counts ? test.getRhs() : nullptr;
}

/// Whether `op` cannot fail, on any operands, once its loads are guarded.
static bool canRunEarly(Operation *op) {
  if (isa<MapOp>(op))
    return !holds<CheckOp, ReduceOp>(op);
  return isa<LoadOp, ReshapeOp>(op) || isIndexArithmetic(op) ||
         (isa<arith::ArithDialect, math::MathDialect>(op->getDialect()) &&
          isPure(op));
}

Stepwise::Stepwise(Block &body) : body(body) {
  costs[body.getArgument(0)] = 0;
  for (Operation &op : body) {
    if (!canRunEarly(&op))
      continue;
    // The sizes must be the same in every iteration.
    if (isa<MapOp, ReshapeOp>(op) &&
        !llvm::all_of(op.getOperands().drop_front(isa<ReshapeOp>(op)),
                      [&](Value size) { return isInvariant(size); }))
      continue;
    int64_t cost = 1;
    for (Value input : getInputs(&op))
      cost += isInvariant(input) ? 0 : costs.lookup_or(input, maxCost);
    if (cost <= maxCost)
      for (Value result : op.getResults())
        costs[result] = cost;
  }
}

/// Copies the scalar code of the loop that `op` needs.
void Stepwise::cloneInputs(Operation *op, IRMapping &mapping) const {
  for (Value input : getInputs(op))
    if (contains(input) && !isa<TensorType>(input.getType()) &&
        !mapping.contains(input)) {
      cloneInputs(input.getDefiningOp(), mapping);
      TensorBuilder::get().clone(*input.getDefiningOp(), mapping);
    }
}

Tensor Stepwise::stack(Value tensor, const Index &first,
                       const Index &steps) const {
  TensorBuilder &builder = TensorBuilder::get();
  Shape shape = join({steps, builder.indices.getShape(tensor)});
  if (auto view = tensor.getDefiningOp<ReshapeOp>())
    return reshape(stack(view.getSource(), first, steps), shape);

  auto original = tensor.getDefiningOp<MapOp>();
  SizedType sized(shape, original.getType().getElementType());
  auto result =
      MapOp::create(builder, sized.type, sized.sizes, sized.type.getShape());
  Block &block = result.getRegion().emplaceBlock();
  for ([[maybe_unused]] const Index &size : shape)
    block.addArgument(builder.getIndexType(), result.getLoc());
  Index step = builder.indices.get(block.getArgument(0));
  builder.fill(block, [&] {
    IRMapping mapping;
    mapping.map(body.getArgument(0), builder.emit(first + step));
    mapping.map(original.getBlock().getArguments(),
                block.getArguments().drop_front());
    cloneInputs(original, mapping);
    for (Operation &op : original.getBlock())
      builder.clone(op, mapping);
  });

  SmallVector<LoadOp> loads;
  result.walk([&](LoadOp load) { loads.push_back(load); });
  for (LoadOp load : loads) {
    Tensor source(load.getSource());
    Index offset = builder.indices.getOffset(load), count = source.getCount();
    Index base = 0;
    if (contains(load.getSource())) {
      OpBuilder::InsertionGuard guard(builder);
      builder.setInsertionPoint(result);
      source = stack(load.getSource(), first, steps);
      base = step * count;
    }
    builder.fill(block, [&] {
      builder.setInsertionPoint(load);
      Scalar element = when(
          inRange(offset, count), [&] { return source.at(base + offset); }, 0);
      load.replaceAllUsesWith(element.getStoredValue());
    });
  }
  return Tensor(result);
}
