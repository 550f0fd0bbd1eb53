// Runs the rule of each `tf` op, in graph order.

#include "dialects/tf/DType.h"
#include "dialects/tf/TFDialect.h"
#include "passes/Passes.h"
#include "passes/lower/RuleTable.h"
#include "passes/lower/Strings.h"

namespace firn {
#define GEN_PASS_DEF_LOWERTF
#include "passes/Passes.h.inc"
} // namespace firn

using namespace mlir;
using namespace firn;

static bool checkDTypes(TypeRange types) {
  for (Type type : types)
    if (DType element = getElementTypeOrSelf(type);
        !element.isIntOrFloat() && !isComplex(element) && !isString(element)) {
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

static void lowerNode(Operation *op) {
  StringRef name = op->getName().stripDialect();
  if (!checkDTypes(op->getOperandTypes()) ||
      !checkDTypes(op->getResultTypes()) || skipFormat(op) || !checkStrings(op))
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
  for (auto [old, result] : llvm::zip(op->getResults(), results))
    old.replaceAllUsesWith(result.getValue());
}

namespace {
struct LowerTF : firn::impl::LowerTFBase<LowerTF> {
  void runOnOperation() override {
    func::FuncOp entry = getOperation();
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
      lowerNode(node);
    }
    for (Value result : body.getTerminator()->getOperands()) {
      builder.setLoc(result.getLoc());
      checkDTypes(result.getType());
      if (isFormat(result))
        refuse("the result of a StringFormat can only be printed");
    }
    if (builder.failed())
      return signalPassFailure();

    for (Operation *node : llvm::reverse(nodes))
      node->erase();
    eraseDeadCodeAndStrings(body);
    entry.setType(builder.getFunctionType(
        body.getArgumentTypes(), body.getTerminator()->getOperandTypes()));
  }
};
} // namespace
