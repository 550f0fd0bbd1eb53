// The loop is the one that AutoGraph writes for `for x in iter(dataset)`.

#include "passes/replicas/DatasetLoops.h"

#include "dialects/tf/Closures.h"
#include "dialects/tf/ControlFlowOps.h"
#include "dialects/tf/DType.h"
#include "dialects/tf/DatasetLoops.h"
#include "dialects/tf/TFDialect.h"
#include "passes/replicas/Nodes.h"

using namespace mlir;

namespace firn::replicas {

using Values = SmallVector<Value>;
using Types = SmallVector<Type>;

namespace {
/// A node whose function takes its state, an element and what it captures.
struct Stage {
  Stage(Operation *node, const SymbolTable &symbols) : node(node) {
    for (const tf::Closure &closure : tf::getClosures(node)) {
      callee = symbols.lookup<func::FuncOp>(closure.callee.getAttr());
      state =
          node->getOperands().drop_front().drop_back(closure.captured.size());
      captured = node->getOperands().take_back(closure.captured.size());
    }
  }

  Operation *node;
  func::FuncOp callee;
  Values state, captured;
  /// Of its state, among the values that the loop carries.
  size_t offset = 0;
};

class LoopWriter {
public:
  LoopWriter(ArrayRef<Operation *> nodes, const SymbolTable &symbols)
      : builder(nodes.back()), location(nodes.back()->getLoc()) {
    for (Operation *node : nodes)
      stages.emplace_back(node, symbols);
  }

  bool readElementType();
  /// Returns the results of the reduction.
  Values write();

private:
  ValueRange add(StringRef kind, ValueRange operands, TypeRange dtypes = {},
                 ArrayRef<NamedAttribute> attributes = {}) {
    return createNode(builder, location, kind, operands, dtypes, attributes)
        ->getResults();
  }
  Value getBool(bool value);
  void fill(Region &region, TypeRange arguments,
            function_ref<Values(ValueRange)> body);
  Values goOnIf(Value condition, ValueRange state, function_ref<Values()> body);
  Values run(ArrayRef<Stage> rest, ValueRange old, Values next,
             ValueRange element);

  OpBuilder builder;
  Location location;
  SmallVector<Stage, 3> stages;
  Types elementType;
};
} // namespace

static bool filters(const Stage &stage) {
  return getKind(stage.node).ends_with("TakeWhileDataset");
}

/// The dtypes of `all` between those of `first` and those of `last`, if it has
/// them.
static std::optional<Types> getBetween(TypeRange all, ValueRange first,
                                       ValueRange last) {
  if (all.size() < first.size() + last.size() ||
      tf::getDTypes(all.take_front(first.size())) != tf::getDTypes(first) ||
      tf::getDTypes(all.take_back(last.size())) != tf::getDTypes(last))
    return std::nullopt;
  return tf::getDTypes(all.drop_front(first.size()).drop_back(last.size()));
}

/// Returns whether each function takes what the one before it gives.
bool LoopWriter::readElementType() {
  std::optional<Types> given;
  for (Stage &stage : stages) {
    if (!stage.callee)
      return false;
    std::optional<Types> taken = getBetween(stage.callee.getArgumentTypes(),
                                            stage.state, stage.captured);
    std::optional<Types> returned =
        getBetween(stage.callee.getResultTypes(), stage.state, {});
    if (!taken || !returned || (given && taken != given) ||
        (filters(stage) && returned != Types{builder.getI1Type()}))
      return false;
    if (!given)
      elementType = *taken;
    given = filters(stage) ? taken : returned;
  }
  return tf::getDTypes(stages.back().node->getResultTypes()) ==
         tf::getDTypes(ValueRange(stages.back().state));
}

Value LoopWriter::getBool(bool value) {
  Type dtype = builder.getI1Type();
  return add("Const", {}, dtype,
             {{"dtype", TypeAttr::get(dtype)},
              {"value", DenseElementsAttr::get(RankedTensorType::get({}, dtype),
                                               value)}})[0];
}

void LoopWriter::fill(Region &region, TypeRange arguments,
                      function_ref<Values(ValueRange)> body) {
  OpBuilder::InsertionGuard guard(builder);
  Block *block = builder.createBlock(&region, {}, arguments,
                                     SmallVector(arguments.size(), location));
  tf::YieldOp::create(builder, location, body(block->getArguments()));
}

/// As `run` does, `body` returns the next state and then whether to go on.
Values LoopWriter::goOnIf(Value condition, ValueRange state,
                          function_ref<Values()> body) {
  Values last(state);
  last.push_back(getBool(false));
  auto branch = tf::IfOp::create(
      builder, location, tf::getUnrankedTypes(ValueRange(last)), condition);
  fill(branch.getThenRegion(), {}, [&](ValueRange) { return body(); });
  fill(branch.getElseRegion(), {}, [&](ValueRange) { return last; });
  return branch.getResults();
}

/// The state is `old` before the element, and `next` after the earlier stages.
Values LoopWriter::run(ArrayRef<Stage> rest, ValueRange old, Values next,
                       ValueRange element) {
  if (rest.empty()) {
    next.push_back(getBool(true));
    return next;
  }
  Stage stage = rest.consume_front();
  size_t count = stage.state.size();
  Values arguments(old.slice(stage.offset, count));
  llvm::append_range(arguments, element);
  llvm::append_range(arguments, stage.captured);
  ValueRange results =
      tf::CallOp::create(builder, stage.node->getLoc(),
                         tf::getUnrankedTypes(stage.callee.getResultTypes()),
                         stage.callee.getSymName(), arguments)
          .getResults();
  if (filters(stage))
    return goOnIf(results[0], old,
                  [&] { return run(rest, old, next, element); });
  llvm::copy(results.take_front(count), next.begin() + stage.offset);
  return run(rest, old, next, results.drop_front(count));
}

Values LoopWriter::write() {
  const Stage &first = stages.front();
  Stage &last = stages.back();
  Values inits = first.state;
  if (stages.size() > 1 &&
      (first.state != last.state ||
       !tf::keepsScanState(first.callee, last.callee, inits.size()))) {
    last.offset = inits.size();
    inits.append(last.state);
  }
  inits.push_back(getBool(true));

  Type variant = tf::VariantType::get(builder.getContext());
  NamedAttribute dtypes("output_types", builder.getTypeArrayAttr(elementType));
  ValueRange handles =
      add("AnonymousIteratorV2", {},
          {tf::ResourceType::get(builder.getContext()), variant});
  add("MakeIterator", {first.node->getOperand(0), handles[0]});
  Types types = tf::getUnrankedTypes(ValueRange(inits));
  auto loop = tf::WhileOp::create(builder, location, types, inits);
  fill(loop.getCondition(), types,
       [](ValueRange carried) { return Values{carried.back()}; });
  fill(loop.getBodyRegion(), types, [&](ValueRange carried) {
    ValueRange state = carried.drop_back();
    Value found =
        add("IteratorGetNextAsOptional", handles[0], variant, dtypes)[0];
    Value hasElement = add("OptionalHasValue", found, builder.getI1Type())[0];
    return goOnIf(hasElement, state, [&] {
      return run(stages, state, state,
                 add("OptionalGetValue", found, elementType, dtypes));
    });
  });
  add("DeleteIterator", handles);
  return loop.getResults().slice(last.offset, last.state.size());
}

bool iterateInstead(ArrayRef<Operation *> nodes, const SymbolTable &symbols) {
  LoopWriter writer(nodes, symbols);
  if (!writer.readElementType())
    return false;
  nodes.back()->replaceAllUsesWith(writer.write());
  for (Operation *node : llvm::reverse(nodes))
    node->erase();
  return true;
}

} // namespace firn::replicas
