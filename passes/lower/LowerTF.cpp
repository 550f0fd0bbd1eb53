// Runs the rule of each `tf` op, in graph order.

#include "passes/lower/LowerTF.h"

#include "dialects/firn/DeadCode.h"
#include "dialects/tf/DType.h"
#include "dialects/tf/TFDialect.h"
#include "passes/Passes.h"
#include "passes/lower/RuleTable.h"

namespace firn {
#define GEN_PASS_DEF_LOWERTF
#include "passes/Passes.h.inc"
} // namespace firn

using namespace mlir;
using namespace firn;

static bool isText(Type type) {
  return isa<tf::StringType>(getElementTypeOrSelf(type));
}

static bool checkDTypes(TypeRange types, bool allowText = false) {
  for (Type type : types)
    if (DType element = getElementTypeOrSelf(type);
        !element.isIntOrFloat() && !isComplex(element) &&
        !(allowText && isText(type))) {
      refuse("the dtype " + tf::getDTypeName(element) + " is not supported");
      return false;
    }
  return true;
}

/// An attribute that no rule has read might have changed the result.
static void checkAttributes(Operation *op, const Node &node) {
  const tf::Schema *schema = cast<tf::TFDialect>(op->getDialect())
                                 ->getSchema(op->getName().stripDialect());
  for (NamedAttribute attribute : op->getAttrs())
    if (StringRef name = attribute.getName();
        !node.hasRead(name) && !schema->mentions(name))
      refuse("the attribute '" + name + "' is not supported");
}

static void checkResults(Operation *op, ArrayRef<Tensor> results) {
  if (results.size() != op->getNumResults())
    return refuse("has " + Twine(op->getNumResults()) +
                  " outputs, but its inputs call for " + Twine(results.size()));
  for (auto [result, type] : llvm::zip(results, op->getResultTypes()))
    if (!result.getValue())
      refuse("has an output that its rule does not define");
    else if (result.getType() != getElementTypeOrSelf(type))
      refuse("cannot give " + tf::getDTypeName(getElementTypeOrSelf(type)) +
             " for these inputs, only " + tf::getDTypeName(result.getType()));
}

/// Strings exist only at compile time, as the messages of ops that check or
/// print. Those ops read the nodes that make them, which need no lowering.
static bool skipText(Operation *op) {
  if (op->getNumResults() != 1 || !isText(op->getResult(0).getType()))
    return false;
  StringRef name = op->getName().stripDialect();
  if (name == "Identity")
    op->replaceAllUsesWith(op->getOperands());
  return llvm::is_contained({"Const", "Identity", "StringFormat"}, name) &&
         checkDTypes(op->getOperandTypes(), /*allowText=*/true);
}

static void lowerNode(Operation *op, TypeObserver observe) {
  StringRef name = op->getName().stripDialect();
  bool readsText = llvm::is_contained({"Assert", "Print", "PrintV2"}, name);
  if (skipText(op) || !checkDTypes(op->getOperandTypes(), readsText) ||
      !checkDTypes(op->getResultTypes()))
    return;
  Node node(op);
  Tensors results = RuleTable::get().getRules().at(name).lower(node);
  // After a refusal the results may be missing, and attributes unread.
  if (TensorBuilder::get().failed())
    return;
  checkAttributes(op, node);
  checkResults(op, results);
  if (TensorBuilder::get().failed())
    return;
  for (auto [old, result] : llvm::zip(op->getResults(), results)) {
    observe(old, result.getValue().getType());
    old.replaceAllUsesWith(result.getValue());
  }
}

LogicalResult firn::lowerEntry(func::FuncOp entry, TypeObserver observe) {
  Block &body = entry.front();
  SmallVector<Operation *> nodes;
  for (Operation &op : body)
    if (isa<tf::TFDialect>(op.getDialect()))
      nodes.push_back(&op);

  TensorBuilder builder(body.getTerminator());
  for (BlockArgument argument : body.getArguments()) {
    builder.setLoc(argument.getLoc());
    if (checkDTypes(argument.getType()) &&
        !isa<RankedTensorType>(argument.getType()))
      refuse("an input must be a tensor of known rank");
  }
  for (Operation *node : nodes) {
    if (builder.failed())
      break;
    builder.moveTo(node);
    lowerNode(node, observe);
  }
  for (Value result : body.getTerminator()->getOperands()) {
    builder.setLoc(result.getLoc());
    checkDTypes(result.getType());
  }
  if (builder.failed())
    return failure();

  for (Operation *node : llvm::reverse(nodes))
    node->erase();
  eraseDeadCode(body);
  entry.setType(builder.getFunctionType(
      body.getArgumentTypes(), body.getTerminator()->getOperandTypes()));
  return success();
}

namespace {
struct LowerTF : firn::impl::LowerTFBase<LowerTF> {
  void runOnOperation() override {
    if (failed(lowerEntry(getOperation(), [](OpResult, Type) {})))
      signalPassFailure();
  }
};
} // namespace
