// Runs the rule of each `tf` op, in graph order.

#include "passes/lower/LowerTF.h"

#include "dialects/firn/Module.h"
#include "dialects/firn/StateOps.h"
#include "dialects/tf/DType.h"
#include "dialects/tf/TFDialect.h"
#include "passes/Passes.h"
#include "passes/lower/RuleTable.h"
#include "passes/lower/Strings.h"
#include "passes/lower/control/BlockLowering.h"
#include "passes/lower/objects/Objects.h"
#include "passes/lower/objects/SavedTables.h"
#include "passes/lower/objects/SharedResource.h"
#include "passes/lower/objects/Variable.h"

namespace firn {
#define GEN_PASS_DEF_LOWERTF
#include "passes/Passes.h.inc"
} // namespace firn

using namespace mlir;
using namespace firn;

bool firn::checkDTypes(TypeRange types, HandlesFlag handles) {
  for (Type type : types) {
    DType element = getElementTypeOrSelf(type);
    if (!element.isIntOrFloat() && !isComplex(element) && !isString(element) &&
        !(handles && isHandleType(element))) {
      refuse("the dtype " + tf::getDTypeName(element) + " is not supported");
      return false;
    }
  }
  return true;
}

/// An attribute that no rule has read might have changed the result.
static void checkAttributes(Operation *op, const Node &node) {
  const tf::Schema *schema = tf::TFDialect::getSchema(op);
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
    // The handles of old TensorArrays and stacks are declared as strings.
    else if (result.getType() != getElementTypeOrSelf(type) &&
             !(isString(type) && isHandleType(result.getType())))
      refuse("cannot give " + tf::getDTypeName(getElementTypeOrSelf(type)) +
             " for these inputs, only " + tf::getDTypeName(result.getType()));
}

void firn::lowerNode(Operation *op, TypeObserver observe) {
  const Rule &rule =
      RuleTable::get().getRules().at(op->getName().stripDialect());
  if (!checkDTypes(op->getOperandTypes(), HandlesFlag(rule.takesHandles)))
    return;
  // Lists and the like move their elements, whatever those are.
  if (!rule.takesHandles && (!checkDTypes(op->getResultTypes(), TensorsOnly) ||
                             !checkStrings(op, rule.takesStrings)))
    return;
  Node node(op);
  Tensors results = rule.lower(node);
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

static LogicalResult lowerEntry(func::FuncOp entry, SymbolTable &symbols,
                                Variables &variables,
                                ArrayRef<StringRef> gradientSources,
                                TypeObserver observe) {
  Block &body = entry.front();
  SmallVector<func::FuncOp> functions;
  {
    TensorBuilder builder(body.getTerminator());
    Objects objects;
    objects.gradientSources = gradientSources;
    for (BlockArgument argument : body.getArguments()) {
      builder.setLoc(argument.getLoc());
      if (checkDTypes(argument.getType(), TensorsOnly) &&
          !isa<RankedTensorType>(argument.getType()))
        refuse("an input must be a tensor of known rank");
    }
    variables.enter(entry);
    BlockLowering lowering(entry, symbols, observe);
    lowering.lower(&body.front(), body.getTerminator());
    for (Value result : body.getTerminator()->getOperands()) {
      builder.setLoc(result.getLoc());
      checkDTypes(result.getType(), TensorsOnly);
    }
    if (builder.failed())
      return failure();
    functions = lowering.getFunctions();
  }

  entry.setType(FunctionType::get(entry.getContext(), body.getArgumentTypes(),
                                  body.getTerminator()->getOperandTypes()));
  eraseDeadCodeAndStrings(body);
  for (func::FuncOp function : functions)
    eraseDeadCodeAndStrings(function.front());
  return success();
}

static bool holdsNode(func::FuncOp entry, StringRef suffix) {
  return entry
      .walk([&](Operation *op) {
        return op->getName().getStringRef().ends_with(suffix)
                   ? WalkResult::interrupt()
                   : WalkResult::advance();
      })
      .wasInterrupted();
}

/// Those that only set state up go first, since they tell the others of it.
/// Those that apply gradients likewise give their accumulators a rank.
static SetVector<func::FuncOp> getEntriesInOrder(ModuleOp module) {
  SmallVector<func::FuncOp> all = getEntries(module);
  SetVector<func::FuncOp> entries(llvm::from_range,
                                  llvm::make_filter_range(all, isInitializer));
  for (func::FuncOp entry : all)
    if (holdsNode(entry, ".MakeIterator") ||
        (entry.getNumArguments() + entry.getNumResults() == 0 &&
         !holdsNode(entry, "AccumulatorTakeGradient")))
      entries.insert(entry);
  for (func::FuncOp entry : all)
    if (!holdsNode(entry, "AccumulatorTakeGradient") ||
        holdsNode(entry, "AccumulatorApplyGradient"))
      entries.insert(entry);
  entries.insert_range(all);
  return entries;
}

LogicalResult firn::lowerModule(ModuleOp module, TypeObserver observe) {
  SetVector<StringRef> gradientSources;
  module.walk([&](Operation *op) {
    if (auto source = op->getAttrOfType<StringAttr>("source"))
      gradientSources.insert(source);
  });
  numberLoops(module);
  SymbolTable symbols(module);
  auto library = llvm::filter_to_vector(
      module.getOps<func::FuncOp>(), [](auto any) { return any.isPrivate(); });
  SharedResources resources;
  Variables variables(module);
  bool succeeded = true;
  for (func::FuncOp entry : getEntriesInOrder(module))
    succeeded &= lowerEntry(entry, symbols, variables,
                            gradientSources.getArrayRef(), observe)
                     .succeeded();
  for (func::FuncOp function : library)
    symbols.erase(function);
  variables.finish();
  describeSavedTables(module);
  return success(succeeded);
}

namespace {
struct LowerTF : firn::impl::LowerTFBase<LowerTF> {
  void runOnOperation() override {
    if (failed(lowerModule(getOperation(), [](OpResult, Type) {})))
      signalPassFailure();
  }
};
} // namespace
