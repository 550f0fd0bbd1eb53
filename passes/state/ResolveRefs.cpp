// Turns ref variables into resource variables. A ref, and any alias of it such
// as `v/read`, shows the variable as it is when the consumer runs. So each
// consumer gets a read of its own, and each writer the variable's handle.

#include "dialects/tf/ControlFlowOps.h"
#include "dialects/tf/Resources.h"
#include "dialects/tf/TFDialect.h"
#include "passes/Passes.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/MapVector.h"

namespace firn {
#define GEN_PASS_DEF_RESOLVEREFS
#include "passes/Passes.h.inc"
} // namespace firn

using namespace mlir;
using namespace firn;

static StringRef getKind(Operation *op) { return op->getName().stripDialect(); }

static bool isRefVariable(Operation *op) {
  return llvm::is_contained({"TemporaryVariable", "Variable", "VariableV2"},
                            getKind(op));
}

static bool needsVariable(OpOperand &use) {
  const tf::Schema *schema = tf::TFDialect::getSchema(use.getOwner());
  return schema && schema->takesRef(use.getOperandNumber());
}

static Value createOp(OpBuilder &builder, Location location, StringRef kind,
                      ValueRange operands, Type dtype,
                      ArrayRef<NamedAttribute> attributes) {
  return builder
      .create(location, builder.getStringAttr("tf." + kind), operands,
              UnrankedTensorType::get(dtype), attributes)
      ->getResult(0);
}

static Value createHandle(OpBuilder &builder, Operation *variable) {
  NamedAttrList attributes(variable->getAttrDictionary());
  auto shape = variable->getAttrOfType<DenseI64ArrayAttr>("shape");
  bool isTemporary = getKind(variable) == "TemporaryVariable";
  // Their shapes are often placeholders for the one that is assigned.
  if (isTemporary ||
      (getKind(variable) == "Variable" && shape && shape.empty()))
    attributes.set("shape", builder.getUnitAttr());
  if (isTemporary) {
    attributes.erase("var_name");
    attributes.set("container", builder.getStringAttr("temporary"));
  }
  return createOp(builder, variable->getLoc(), "VarHandleOp", {},
                  builder.getType<tf::ResourceType>(), attributes);
}

namespace {
class RefResolver {
public:
  explicit RefResolver(func::FuncOp function) : function(function) {}
  void run();

private:
  Operation *getVariable(Value value) const { return refs.lookup(value); }
  void find(Block &block);
  void findResultsOfChoice(Operation *op);
  void findCarried(tf::WhileOp op);
  bool isHandedOn(OpOperand &use) const;
  Operation *findReplacement(OpOperand &use) const;
  Value replace(OpOperand &use, Value handle);

  func::FuncOp function;
  /// The values that are refs, in program order, with their variables' nodes.
  llvm::MapVector<Value, Operation *> refs;
  /// The results of loops that start as refs, and then take other values.
  DenseSet<Value> changing;
  /// Of the ops, in program order.
  DenseMap<Operation *, size_t> positions;
  /// For each variable, the assignments that may give it another buffer.
  DenseMap<Operation *, SetVector<Operation *>> resizers;
};
} // namespace

void RefResolver::findResultsOfChoice(Operation *op) {
  for (Region &region : op->getRegions())
    find(region.front());
  for (OpResult result : op->getResults()) {
    SmallPtrSet<Operation *, 2> variables;
    for (Region &region : op->getRegions()) {
      Value value = region.front().back().getOperand(result.getResultNumber());
      if (Operation *source = value.getDefiningOp();
          !source || getKind(source) != "FakeParam")
        variables.insert(getVariable(value));
    }
    if (variables.size() == 1 && *variables.begin())
      refs[result] = *variables.begin();
  }
}

/// Guesses that a carried ref stays one, and notes where that is wrong.
void RefResolver::findCarried(tf::WhileOp op) {
  Block &condition = op.getCondition().front();
  Block &body = op.getBodyRegion().front();
  for (auto [first, tested, current, last] :
       llvm::zip(op.getInits(), condition.getArguments(), body.getArguments(),
                 op.getResults()))
    if (Operation *variable = getVariable(first);
        variable && !changing.contains(last))
      for (Value value : std::initializer_list<Value>{tested, current, last})
        refs[value] = variable;
  find(condition);
  find(body);
  for (auto [next, last] :
       llvm::zip(body.back().getOperands(), op.getResults()))
    if (getVariable(last) && getVariable(last) != getVariable(next))
      changing.insert(last);
}

void RefResolver::find(Block &block) {
  for (Operation &op : block) {
    const tf::Schema *schema = tf::TFDialect::getSchema(&op);
    positions.try_emplace(&op, positions.size());
    if (auto validates = op.getAttrOfType<BoolAttr>("validate_shape");
        getKind(&op) == "Assign" && validates && !validates.getValue())
      resizers[getVariable(op.getOperand(0))].insert(&op);
    if (isRefVariable(&op))
      refs[op.getResult(0)] = &op;
    else if (isa<tf::IfOp, tf::CaseOp>(op))
      findResultsOfChoice(&op);
    else if (auto loop = dyn_cast<tf::WhileOp>(op))
      findCarried(loop);
    else if (schema && (schema->givesRef() || tf::isAlias(getKind(&op))))
      if (Operation *variable = getVariable(op.getOperand(0)))
        refs[op.getResult(0)] = variable;
  }
}

/// Whether control flow passes the operand on as a ref.
bool RefResolver::isHandedOn(OpOperand &use) const {
  Operation *op = use.getOwner();
  if (isa<tf::YieldOp>(op)) {
    auto loop = dyn_cast<tf::WhileOp>(op->getParentOp());
    if (loop && op->getParentRegion() == &loop.getCondition())
      return false;
    op = op->getParentOp();
  } else if (!isa<tf::WhileOp>(op)) {
    return false;
  }
  return getVariable(op->getResult(use.getOperandNumber()));
}

/// An alias shows a buffer, which an assignment of another size takes from the
/// variable. If one lies between the alias and `use`, returns it or the op
/// around it, so that what goes before that is visible at `use`.
Operation *RefResolver::findReplacement(OpOperand &use) const {
  Operation *alias = nullptr, *user = use.getOwner();
  for (Operation *op = use.get().getDefiningOp();
       op && tf::isAlias(getKind(op)); op = op->getOperand(0).getDefiningOp())
    if (!getKind(op).ends_with("RefIdentity"))
      alias = op;
  auto found = resizers.find(getVariable(use.get()));
  if (!alias || found == resizers.end())
    return nullptr;
  for (Operation *op : found->second) {
    if (positions.at(op) < positions.at(alias))
      continue;
    Operation *peer;
    while (!(peer = op->getBlock()->findAncestorOpInBlock(*user)))
      op = op->getParentOp();
    if (op->isBeforeInBlock(peer))
      return op;
  }
  return nullptr;
}

/// `now` if it has as many elements as `before`, and else `before`.
static Value chooseBySize(OpBuilder &builder, Value before, Value now) {
  Location location = now.getLoc();
  auto count = [&](Value x) {
    return createOp(
        builder, location, "Size", x, builder.getI64Type(),
        NamedAttribute("out_type", TypeAttr::get(builder.getI64Type())));
  };
  Value isSame = createOp(builder, location, "Equal",
                          {count(before), count(now)}, builder.getI1Type(), {});
  auto choice = tf::IfOp::create(builder, location, now.getType(), isSame);
  for (auto [region, value] :
       llvm::zip(choice->getRegions(), std::array{now, before})) {
    builder.createBlock(&region);
    tf::YieldOp::create(builder, location, value);
  }
  return choice.getResult(0);
}

Value RefResolver::replace(OpOperand &use, Value handle) {
  if (needsVariable(use))
    return handle;
  Operation *user = use.getOwner();
  OpBuilder builder(user);
  Location location = user->hasTrait<OpTrait::IsTerminator>()
                          ? use.get().getLoc()
                          : user->getLoc();
  Type type = getElementTypeOrSelf(use.get());
  NamedAttribute dtype("dtype", TypeAttr::get(type));
  if (isHandedOn(use))
    return createOp(builder, location, "FakeParam", {}, type, dtype);
  auto read = [&](OpBuilder place) {
    return createOp(place, location, "ReadVariableOp", handle, type, dtype);
  };
  Value now = read(builder);
  Operation *replacement = findReplacement(use);
  return replacement ? chooseBySize(builder, read(OpBuilder(replacement)), now)
                     : now;
}

void RefResolver::run() {
  size_t known = 0;
  do {
    known = changing.size();
    refs.clear();
    resizers.clear();
    find(function.front());
  } while (changing.size() != known);

  SmallVector<Operation *> sources;
  DenseMap<Operation *, Value> handles;
  OpBuilder builder = OpBuilder::atBlockBegin(&function.front());
  for (auto [ref, variable] : refs) {
    Operation *source = ref.getDefiningOp();
    if (source == variable)
      handles[variable] = createHandle(builder, variable);
    if (source == variable || (source && tf::isAlias(getKind(source))))
      sources.push_back(source);
  }
  for (auto [ref, variable] : refs)
    for (OpOperand &use : llvm::make_early_inc_range(ref.getUses()))
      if (!tf::isAlias(getKind(use.getOwner())))
        use.set(replace(use, handles[variable]));
  for (Operation *source : llvm::reverse(sources))
    source->erase();
  function.setType(builder.getFunctionType(
      function.getArgumentTypes(), function.front().back().getOperandTypes()));
}

namespace {
struct ResolveRefs : firn::impl::ResolveRefsBase<ResolveRefs> {
  void runOnOperation() override { RefResolver(getOperation()).run(); }
};
} // namespace
