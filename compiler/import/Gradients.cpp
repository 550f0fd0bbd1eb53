// Reverse-mode differentiation: copies a body, and then walks the copy
// backwards.

#include "compiler/import/Gradients.h"

#include "compiler/import/Calls.h"
#include "compiler/import/Failure.h"
#include "compiler/import/GradientRules.h"
#include "compiler/import/Ops.h"
#include "dialects/tf/NodeLocation.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;
using llvm::Error;
using llvm::Expected;

namespace firn::importer {

/// The values that vary with the arguments. No other needs a gradient.
static DenseSet<Value> findActiveValues(Block &block, ValueRange arguments) {
  DenseSet<Value> active(llvm::from_range, arguments);
  auto findActiveUse = [&](Operation *op) {
    bool found = llvm::any_of(op->getOperands(),
                              [&](Value x) { return active.contains(x); });
    return found ? WalkResult::interrupt() : WalkResult::advance();
  };
  for (Operation &op : block)
    if (!stopsGradient(op.getName().stripDialect()) &&
        op.walk(findActiveUse).wasInterrupted())
      active.insert_range(op.getResults());
  return active;
}

namespace {
/// The gradients that have reached each value so far.
class Adjoints {
public:
  explicit Adjoints(OpBuilder &builder) : builder(builder) {}

  void add(Value value, Value gradient) { terms[value].push_back(gradient); }
  bool has(Value value) const { return terms.contains(value); }

  Expected<Values> sum(ValueRange values) {
    Values sums;
    for (Value value : values) {
      Values parts = terms.lookup(value);
      NamedAttribute count("N", builder.getI64IntegerAttr(parts.size()));
      if (parts.size() == 1) {
        sums.push_back(parts.front());
        continue;
      }
      Expected<Operation *> op =
          parts.empty()
              ? createOp(builder, value.getLoc(), "ZerosLike", value)
              : createOp(builder, value.getLoc(), "AddN", parts, count);
      if (!op)
        return op.takeError();
      sums.push_back((*op)->getResult(0));
    }
    return sums;
  }

private:
  OpBuilder &builder;
  DenseMap<Value, Values> terms;
};
} // namespace

/// One gradient for each operand, or null for zero. Trailing nulls are left
/// out.
Expected<Values> Gradients::differentiate(OpBuilder &builder, Operation *op,
                                          ValueRange upstream) {
  auto call = dyn_cast<tf::CallOp>(op);
  if (!call)
    return applyGradientRule(builder, op, upstream);

  Expected<func::FuncOp> gradient =
      get(symbols.lookup<func::FuncOp>(call.getCallee()));
  if (!gradient)
    return gradient.takeError();
  Values arguments(call.getInputs());
  llvm::append_range(arguments, upstream);
  auto results = createCall(builder, op->getLoc(), *gradient, arguments);
  if (results &&
      getDTypes(ValueRange(*results)) != getDTypes(call.getOperandTypes()))
    return fail("the gradient of {0} gives {1}, but must give {2}",
                tf::describeNode(op->getLoc()),
                formatDTypes(ValueRange(*results)),
                formatDTypes(call.getOperandTypes()));
  return results;
}

Expected<func::FuncOp> Gradients::derive(func::FuncOp function) {
  OpBuilder builder(function.getContext());
  SmallVector<Type> inputs(function.getArgumentTypes());
  llvm::append_range(inputs, tf::getUnrankedTypes(function.getResultTypes()));
  func::FuncOp gradient = declareFunction(
      symbols, getFunctionName(function) + ".gradient",
      builder.getFunctionType(inputs, function.getArgumentTypes()));
  Block &block = *gradient.addEntryBlock();
  builder.setInsertionPointToEnd(&block);
  ValueRange arguments = block.getArguments();
  ValueRange xs = arguments.take_front(function.getNumArguments());

  IRMapping copies;
  copies.map(function.getArguments(), xs);
  SmallVector<Operation *> forward;
  for (Operation &op : function.front().without_terminator())
    forward.push_back(builder.clone(op, copies));
  DenseSet<Value> active = findActiveValues(block, xs);

  Adjoints adjoints(builder);
  auto pass = [&](Value value, Value gradient) {
    if (gradient && active.contains(value))
      adjoints.add(value, gradient);
  };
  for (auto [y, dy] : llvm::zip_equal(function.front().back().getOperands(),
                                      arguments.drop_front(xs.size())))
    pass(copies.lookup(y), dy);
  for (Operation *op : llvm::reverse(forward)) {
    if (llvm::none_of(op->getResults(),
                      [&](Value y) { return adjoints.has(y); }))
      continue;
    Values upstream, downstream;
    if (Error error = adjoints.sum(op->getResults()).moveInto(upstream))
      return error;
    if (Error error = differentiate(builder, op, upstream).moveInto(downstream))
      return error;
    for (auto [x, dx] : llvm::zip(op->getOperands(), downstream))
      pass(x, dx);
  }

  Expected<Values> results = adjoints.sum(xs);
  if (!results)
    return results.takeError();
  func::ReturnOp::create(builder, builder.getUnknownLoc(), *results);
  gradient.setType(
      builder.getFunctionType(inputs, ValueRange(*results).getTypes()));
  return gradient;
}

Expected<func::FuncOp> Gradients::get(func::FuncOp function) {
  if (func::FuncOp known = gradients.lookup(function))
    return known;
  Expected<func::FuncOp> derived = derive(function);
  if (derived)
    add(function, *derived);
  return derived;
}

} // namespace firn::importer
