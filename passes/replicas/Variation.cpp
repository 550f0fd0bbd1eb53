// Spreads each cause of a difference along the flow of values.

#include "passes/replicas/Variation.h"

#include "dialects/tf/TFDialect.h"

using namespace mlir;

namespace firn::replicas {

bool isStatefulRandom(Operation *op) {
  const tf::Schema *schema = tf::TFDialect::getSchema(op);
  return schema && schema->continuesStream();
}

bool isInput(Value value) {
  return isa<BlockArgument>(value) &&
         isa<func::FuncOp>(value.getParentBlock()->getParentOp());
}

bool isEndTest(Value value) {
  Operation *op = value.getDefiningOp();
  return getKind(op) == "OptionalHasValue" &&
         getKind(op->getOperand(0).getDefiningOp()) ==
             "IteratorGetNextAsOptional";
}

bool Variation::readsOwnData(Operation *op) const {
  StringRef kind = getKind(op);
  return kind.starts_with("IteratorGetNext") || kind.starts_with("StackPop") ||
         llvm::any_of(accesses.getRead(op), [](const Variable *variable) {
           return variable->role == Role::Own;
         });
}

/// Keras and `tf.random.Generator` keep the seeds of stateless ops in
/// variables.
bool Variation::isRandom(Operation *op) const {
  const tf::Schema *schema = tf::TFDialect::getSchema(op);
  std::optional<unsigned> input =
      schema ? schema->getSeedInput() : std::nullopt;
  if (!input)
    return isStatefulRandom(op);
  OpOperand *seed = &op->getOpOperand(*input);
  auto isGenerated = [](OpOperand *use) {
    return getKind(use->get().getDefiningOp()) == "RngReadAndSkip";
  };
  return llvm::any_of(findSources(seed), isGenerated) ||
         llvm::any_of(accesses.findRead(seed), [](const Variable *variable) {
           return !variable->writes.empty();
         });
}

bool Variation::isData(Value value) const {
  if (!isInput(value))
    return readsOwnData(value.getDefiningOp());
  auto type = cast<TensorType>(value.getType());
  return !type.hasRank() || type.getRank() > 0;
}

static ValueSet findStored(const Flow &flow) {
  Uses roots;
  for (Operation *write : llvm::make_filter_range(flow.getOps(), isWrite))
    llvm::append_range(roots, getInfluences(write));
  ValueSet stored;
  for (OpOperand *use : findSources(roots))
    stored.insert(use->get());
  return stored;
}

ValueSet Variation::spreadData(ValueTest admits) const {
  return flow.spread(
      flow.select([&](Value x) { return isData(x) && !gradients.contains(x); }),
      [&](Value x) { return !gradients.contains(x) && admits(x); });
}

Variation::Variation(const Flow &flow, const Accesses &accesses,
                     ValueSet namedGradients)
    : flow(flow), accesses(accesses), stored(findStored(flow)),
      varying(flow.spread(flow.select([&](Value x) {
        Operation *op = x.getDefiningOp();
        return isInput(x) || isData(x) || (op && isRandom(op));
      }))),
      gradients(flow, varying, std::move(namedGradients)),
      fromData(spreadData([](Value) { return true; })),
      needsData(spreadData([](Value x) {
        return !isShape(x.getDefiningOp()) && !isEndTest(x);
      })) {}

} // namespace firn::replicas
