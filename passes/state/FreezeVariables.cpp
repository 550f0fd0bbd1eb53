// Follows each variable's handle to its uses, and so decides whether it is a
// constant, state of a fixed size, or state whose sizes may change.

#include "dialects/firn/Module.h"
#include "dialects/firn/SavedState.h"
#include "dialects/firn/StateOps.h"
#include "dialects/tf/Closures.h"
#include "dialects/tf/ControlFlowOps.h"
#include "dialects/tf/NodeLocation.h"
#include "dialects/tf/Resources.h"
#include "dialects/tf/TFDialect.h"
#include "passes/Passes.h"

#include "llvm/ADT/MapVector.h"

namespace firn {
#define GEN_PASS_DEF_FREEZEVARIABLES
#include "passes/Passes.h.inc"
} // namespace firn

using namespace mlir;
using namespace firn;

/// A handful of names is enough to see what kind of variable is missing.
static constexpr size_t maxReported = 10;

namespace {
struct Usage {
  bool needsValue = false, isWritten = false, isAssigned = false,
       isResized = false;
};

/// A function's arguments and results are taken to be those of all its calls.
class HandleTracer {
public:
  HandleTracer(ModuleOp module, const SymbolTable &symbols) : symbols(symbols) {
    module.walk([&](tf::CallOp call) {
      calls[symbols.lookup(call.getCallee())].push_back(call);
    });
  }
  Usage trace(ArrayRef<Value> sources) const;

private:
  /// The values that the operand becomes; empty if its user is no such op.
  SmallVector<Value> follow(OpOperand &use) const;

  const SymbolTable &symbols;
  DenseMap<Operation *, SmallVector<Operation *>> calls;
};
} // namespace

SmallVector<Value> HandleTracer::follow(OpOperand &use) const {
  Operation *op = use.getOwner();
  unsigned number = use.getOperandNumber();
  StringRef kind = op->getName().stripDialect();
  if (auto call = dyn_cast<tf::CallOp>(op))
    return {symbols.lookup<func::FuncOp>(call.getCallee()).getArgument(number)};
  if (Value argument = tf::getCapturingArgument(use, symbols))
    return {argument};
  if (isa<func::ReturnOp>(op))
    return llvm::map_to_vector(
        calls.lookup(op->getParentOp()),
        [&](Operation *call) -> Value { return call->getResult(number); });
  if (isa<tf::YieldOp>(op))
    op = op->getParentOp();
  else if (!isa<tf::WhileOp>(op) && !tf::isAlias(kind) && kind != "IdentityN")
    return {};
  if (number >= op->getNumResults())
    return {};
  SmallVector<Value> values{op->getResult(number)};
  if (isa<tf::WhileOp>(op))
    for (Region &region : op->getRegions())
      values.push_back(region.getArgument(number));
  return values;
}

static void note(OpOperand &use, Usage &usage) {
  Operation *op = use.getOwner();
  StringRef kind = op->getName().stripDialect();
  auto isAnyOf = [&](std::initializer_list<StringRef> kinds) {
    return llvm::is_contained(kinds, kind);
  };
  if (isAnyOf({"IsVariableInitialized", "VarIsInitializedOp", "Shape", "ShapeN",
               "DisableCopyOnRead", "ZerosLike"}))
    return;
  if (isAnyOf({"ReadVariableOp", "_ReadVariablesOp", "ResourceGather",
               "ResourceGatherNd", "VariableShape"})) {
    usage.needsValue = true;
    return;
  }
  usage.isWritten = true;
  if (kind == "DestroyResourceOp")
    return;
  const tf::Schema *schema = tf::TFDialect::getSchema(op);
  // Whoever takes the handle for another purpose may do anything with it.
  if (isAnyOf({"Assign", "AssignVariableOp"}) || !schema ||
      !schema->writes(use.getOperandNumber()))
    usage.isAssigned = true;
  else
    usage.needsValue = true;
  auto validates = op->getAttrOfType<BoolAttr>("validate_shape");
  usage.isResized |= kind == "Assign" && validates && !validates.getValue();
}

Usage HandleTracer::trace(ArrayRef<Value> sources) const {
  Usage usage;
  SetVector<Value> handles(llvm::from_range, sources);
  for (size_t done = 0; done < handles.size(); ++done)
    for (OpOperand &use : handles[done].getUses()) {
      SmallVector<Value> next = follow(use);
      if (next.empty())
        note(use, usage);
      handles.insert_range(next);
    }
  return usage;
}

/// Null after an error.
static TensorType getDeclaredType(Operation *node) {
  auto dtype = node->getAttrOfType<TypeAttr>("dtype");
  if (!dtype) {
    tf::emitNodeError(node->getLoc()) << "attribute 'dtype' must be a dtype";
    return nullptr;
  }
  auto declared = node->getAttrOfType<DenseI64ArrayAttr>("shape");
  if (!declared)
    return UnrankedTensorType::get(dtype.getValue());
  SmallVector<int64_t> shape(declared.asArrayRef());
  llvm::replace(shape, int64_t(-1), ShapedType::kDynamic);
  return RankedTensorType::get(shape, dtype.getValue());
}

/// One of unknown rank and without a value is left to its first assignment.
static void settleType(VariableOp variable, const Usage &usage) {
  ShapedType type = variable.getType();
  ElementsAttr value = variable.getValueAttr();
  if (variable.getFrozen())
    return variable.setType(cast<TensorType>(value.getShapedType()));
  // A variable without elements is there to grow.
  bool isEmpty = type.hasRank() && llvm::is_contained(type.getShape(), 0);
  if (type.hasRank() && !usage.isResized && !(isEmpty && usage.isAssigned))
    return;
  if (value)
    type = value.getShapedType();
  if (type.hasRank())
    variable.setType(RankedTensorType::get(
        SmallVector<int64_t>(type.getRank(), ShapedType::kDynamic),
        type.getElementType()));
}

static void reportMissing(ArrayRef<VariableOp> missing) {
  size_t count = std::min(missing.size(), maxReported);
  for (auto [number, op] : llvm::enumerate(missing.take_front(count))) {
    VariableOp variable = op;
    InFlightDiagnostic error =
        emitError(variable.getLoc())
        << "variable '" << variable.getResource()
        << "' has no value: it is not initialized by a checkpoint or by an "
           "entry";
    if (number + 1 < count)
      continue;
    if (missing.size() > count)
      error.attachNote() << "nor do " << missing.size() - count << " more";
    error.attachNote() << "give a checkpoint with --checkpoint, or run the "
                          "graph's own initializers with --initialize";
  }
}

static void addInitializer(ModuleOp module, SymbolTable &symbols) {
  if (llvm::any_of(getEntries(module), isInitializer))
    return;
  ImplicitLocOpBuilder builder(module.getLoc(), module.getContext());
  auto function = func::FuncOp::create(builder, "initializer",
                                       builder.getFunctionType({}, {}));
  function->setAttr(initializerAttr, builder.getUnitAttr());
  builder.setInsertionPointToStart(function.addEntryBlock());
  func::ReturnOp::create(builder);
  symbols.insert(function);
}

namespace {
struct FreezeVariables : firn::impl::FreezeVariablesBase<FreezeVariables> {
  using Handles = llvm::MapVector<VariableOp, SmallVector<Value>>;

  /// Declares the variables that only nodes know of.
  LogicalResult findHandles(SymbolTable &symbols, Handles &handles) {
    llvm::StringMap<VariableOp> byName;
    for (VariableOp variable : getOperation().getOps<VariableOp>())
      handles[byName[variable.getResource()] = variable];
    SmallVector<Operation *> nodes;
    getOperation().walk([&](Operation *op) {
      if (op->getName().getStringRef() == "tf.VarHandleOp")
        nodes.push_back(op);
    });
    OpBuilder builder(&getContext());
    for (Operation *node : nodes) {
      std::string name = tf::getResourceName(node);
      TensorType type = getDeclaredType(node);
      if (!type)
        return failure();
      VariableOp &variable = byName[name];
      if (!variable)
        symbols.insert(
            variable = VariableOp::create(builder, node->getLoc(), name, type));
      if (variable.getType().getElementType() != type.getElementType())
        return tf::emitNodeError(node->getLoc())
               << "variable '" << name << "' has another dtype elsewhere";
      handles[variable].push_back(node->getResult(0));
    }
    return success();
  }

  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    Handles handles;
    if (failed(findHandles(symbols, handles)))
      return signalPassFailure();

    HandleTracer tracer(getOperation(), symbols);
    SmallVector<VariableOp> missing;
    auto tables = getOperation()->getAttrOfType<ArrayAttr>(savedTablesAttr);
    bool isSaved = tables && !tables.empty();
    for (auto &[variable, sources] : handles) {
      Usage usage = tracer.trace(sources);
      bool hasValue = variable.getValue().has_value();
      if (!hasValue && usage.needsValue && !usage.isAssigned)
        missing.push_back(variable);
      variable.setUnused(sources.empty());
      variable.setFrozen(hasValue && !usage.isWritten &&
                         (sources.empty() || !variable.getSwappable()));
      settleType(variable, usage);
      isSaved |= variable.getKey() && usage.isWritten;
    }
    reportMissing(missing);
    if (!missing.empty())
      return signalPassFailure();

    // Where anything is saved, a checkpoint must hold the constants too.
    bool needsInitializer = false;
    for (VariableOp variable : llvm::make_first_range(handles)) {
      if (variable.getUnused() && !variable.getValue()) {
        symbols.erase(variable);
        continue;
      }
      if (!isSaved && variable.getFrozen())
        variable.removeKeyAttr();
      if (!isSaved && variable.getKey())
        getOperation()->setAttr(restoreOnlyAttr, UnitAttr::get(&getContext()));
      needsInitializer |=
          variable.getValue() && (!variable.getFrozen() || variable.getKey());
    }
    if (needsInitializer)
      addInitializer(getOperation(), symbols);
  }
};
} // namespace
