// Follows each operand that is a handle back to its variable.

#include "passes/replicas/Accesses.h"

#include "dialects/tf/ControlFlowOps.h"
#include "dialects/tf/Resources.h"
#include "dialects/tf/TFDialect.h"

using namespace mlir;

namespace firn::replicas {

bool Variable::isNamed(StringRef name) {
  StringRef own = op.getResource();
  return own.consume_back(name) && (own.empty() || own.ends_with("/"));
}

static bool writes(OpOperand &use) {
  const tf::Schema *schema = tf::TFDialect::getSchema(use.getOwner());
  return schema && schema->writes(use.getOperandNumber());
}

bool isWrite(Operation *op) {
  return llvm::any_of(op->getOpOperands(), writes);
}

bool changesObject(Operation *op) {
  StringRef kind = getKind(op);
  return (kind.contains("Accumulator") || kind.contains("Table")) &&
         op->getNumResults() == 0;
}

Uses getInfluences(Operation *op) {
  Uses uses = getPredicatesAround(op);
  llvm::append_range(uses, llvm::make_pointer_range(op->getOpOperands()));
  return uses;
}

static bool isResource(Value value) {
  return isa<tf::ResourceType>(getElementTypeOrSelf(value));
}

/// Lowering refuses a handle that depends on which way a branch goes.
static Operation *findHandleNode(Value handle) {
  while (true) {
    Operation *op = handle.getDefiningOp();
    Uses sources = getSources(handle);
    if (sources.empty() ||
        (op && !getPredicate(op) && !tf::isAlias(getKind(op))))
      return getKind(op) == "VarHandleOp" ? op : nullptr;
    handle = sources[0]->get();
  }
}

Accesses::Accesses(ModuleOp module, const Flow &flow) {
  llvm::StringMap<Variable *> byName;
  for (VariableOp op : module.getOps<VariableOp>())
    if (!op.getFrozen())
      byName[op.getResource()] = &variables.emplace_back(Variable{op});

  for (Operation *op : flow.getOps()) {
    if (isa<tf::WhileOp, tf::YieldOp>(op) || tf::isAlias(getKind(op)) ||
        isShape(op) ||
        isAnyOf(op, {"DisableCopyOnRead", "IsVariableInitialized",
                     "VarIsInitializedOp", "VariableShape", "ZerosLike"}))
      continue;
    for (OpOperand &use : op->getOpOperands()) {
      Operation *handle =
          isResource(use.get()) ? findHandleNode(use.get()) : nullptr;
      Variable *variable =
          handle ? byName.lookup(tf::getResourceName(handle)) : nullptr;
      if (!variable)
        continue;
      variable->handle = handle;
      (writes(use) ? variable->writes : variable->reads).push_back(op);
      (writes(use) ? written : read)[op].push_back(variable);
    }
  }
}

bool Accesses::hasOtherEffect(Operation *op) const {
  StringRef kind = getKind(op);
  if (op->getNumRegions() || isa<tf::YieldOp>(op) || kind == "NoOp" ||
      written.contains(op) || kind == "ReadVariableOp" ||
      kind.starts_with("ResourceGather") || kind == "VariableShape")
    return false;
  // Some old handles are strings.
  return op->getNumResults() == 0 ||
         llvm::any_of(op->getOperands(), isResource) ||
         kind.contains("Accumulator") || kind.contains("Table") ||
         kind.starts_with("Stack") || kind.starts_with("TensorArray");
}

static std::optional<Exchange> getCombination(StringRef kind) {
  if (kind.contains("Add") || kind.contains("Sub"))
    return Exchange::Sum;
  if (kind.contains("Max"))
    return Exchange::Max;
  return kind.contains("Min") ? std::optional(Exchange::Min) : std::nullopt;
}

std::optional<Accumulation> Accesses::getAccumulation(Operation *write) const {
  StringRef kind = getKind(write);
  if (!isAssignment(write)) {
    std::optional<Exchange> combination = getCombination(kind);
    if (!combination || kind.contains("Apply"))
      return std::nullopt;
    return Accumulation{*combination, &write->getOpOperands().back()};
  }

  Operation *step = write->getOperand(1).getDefiningOp();
  if (!isAnyOf(step, {"Add", "AddV2", "Maximum", "Minimum", "Sub"}))
    return std::nullopt;
  for (unsigned old : llvm::seq(getKind(step) == "Sub" ? 1u : 2u))
    if (Value value = step->getOperand(old);
        getKind(value.getDefiningOp()) == "ReadVariableOp" &&
        isReadOf(value, *getWritten(write)[0]))
      return Accumulation{*getCombination(getKind(step)),
                          &step->getOpOperand(1 - old),
                          &step->getOpOperand(old)};
  return std::nullopt;
}

SetVector<Variable *> Accesses::findRead(ArrayRef<OpOperand *> roots,
                                         ValueTest passes) const {
  SetVector<Variable *> found;
  for (OpOperand *use : findSources(roots, passes))
    found.insert_range(getRead(use->get().getDefiningOp()));
  return found;
}

SetVector<Variable *> Accesses::addFeeders(SetVector<Variable *> found) const {
  DenseSet<Value> seen;
  for (size_t next = 0; next < found.size(); ++next)
    for (Operation *write : found[next]->writes)
      found.insert_range(findRead(getInfluences(write), [&](Value value) {
        return seen.insert(value).second;
      }));
  return found;
}

} // namespace firn::replicas
