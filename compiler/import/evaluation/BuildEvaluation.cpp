// Writes an evaluation's entry around its parts:
//
//     start(); eval_step = 0
//     while eval_step < steps and there is more input:
//       up to iterationsPerLoop times, while there is more input: update(batch)
//       eval_step += the updates that ran
//     return metrics(), global_step

#include "compiler/import/evaluation/EvaluationLoop.h"

#include "compiler/import/Attributes.h"
#include "compiler/import/Failure.h"
#include "compiler/import/ModuleBuilder.h"
#include "dialects/tf/NodeLocation.h"
#include "dialects/tf/TFDialect.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using llvm::Error;
using llvm::Expected;

namespace firn::importer {

namespace {
/// An integer variable of either kind, which is seen as an int64.
class Counter {
public:
  static Expected<Counter> open(OpWriter &write, const Graph &graph,
                                const Node &node);

  Value read(OpWriter &write) const {
    Value value = isRef ? handle : write("ReadVariableOp", handle, getDType());
    return write.cast(value, write.builder.getI64Type());
  }
  void assign(OpWriter &write, Value value) const {
    change(write, "Assign", value);
  }
  void add(OpWriter &write, Value amount) const {
    change(write, "AssignAdd", amount);
  }

private:
  NamedAttribute getDType() const { return {"dtype", TypeAttr::get(dtype)}; }
  void change(OpWriter &write, const std::string &op, Value value) const {
    write.all(isRef ? op : op + "VariableOp",
              {handle, write.cast(value, dtype)});
  }

  Value handle;
  Type dtype;
  bool isRef = false;
};

class LoopBuilder {
public:
  LoopBuilder(const Graph &graph, const Evaluation &evaluation,
              const EvaluationParts &parts, func::FuncOp function)
      : graph(graph), evaluation(evaluation), parts(parts),
        write{OpBuilder::atBlockEnd(function.addEntryBlock()),
              function.getLoc()},
        inputs(function.getArguments()) {}

  /// All that comes before the metrics.
  Error run();
  /// Ends the function, and returns its results.
  Expected<Values> report();

private:
  /// How many steps have run, and whether the datasets may have more.
  using Progress = Values;

  Error openEvalStep();
  Value countBatches();
  Expected<Progress> runStep(Value done);
  Expected<Progress> runSteps(Value done, Value limit);
  Error runLoop();

  const Graph &graph;
  const Evaluation &evaluation;
  const EvaluationParts &parts;
  OpWriter write;
  Values inputs, iterators;
  Counter evalStep;
};
} // namespace

Expected<Counter> Counter::open(OpWriter &write, const Graph &graph,
                                const Node &node) {
  Expected<DictionaryAttr> attributes = convertAttributes(graph, node);
  if (!attributes)
    return about(graph.describe(node), attributes.takeError());
  Expected<Operation *> op = createOp(write.builder, graph.getLocation(node),
                                      node.op(), {}, attributes->getValue());
  if (!op)
    return about(graph.describe(node), op.takeError());
  Counter counter;
  counter.handle = (*op)->getResult(0);
  counter.dtype = attributes->getAs<TypeAttr>("dtype").getValue();
  counter.isRef = node.op() != "VarHandleOp";
  return counter;
}

Error LoopBuilder::openEvalStep() {
  Node own;
  own.set_name("firn/eval_step");
  own.set_op("VarHandleOp");
  auto addAttr = [&](const char *key) -> proto::AttrValue & {
    proto::Attr &attr = *own.add_attr();
    attr.set_key(key);
    return *attr.mutable_value();
  };
  addAttr("dtype").set_type(proto::DT_INT64);
  addAttr("shape").mutable_shape();
  return Counter::open(write, graph, parts.evalStep ? *parts.evalStep : own)
      .moveInto(evalStep);
}

/// Where nothing else changes from step to step, whole inputs are one batch.
Value LoopBuilder::countBatches() {
  Value count;
  StringRef first;
  bool hasWholeBatch = false;
  for (auto [input, data] : llvm::zip_equal(parts.inputs, inputs)) {
    if (input.layout == BatchedInput::Whole) {
      hasWholeBatch |= input.type.getRank() > 0;
    } else if (!count) {
      count = input.count(write, data);
      first = input.name;
    } else {
      write.require(write("Equal", {count, input.count(write, data)}),
                    llvm::formatv("inputs '{0}' and '{1}' have different "
                                  "numbers of batches",
                                  first, input.name)
                        .str());
    }
  }
  if (count)
    return count;
  return hasWholeBatch && parts.readers.empty() && !parts.hasInnerReaders
             ? write.number(1)
             : Value();
}

Expected<LoopBuilder::Progress> LoopBuilder::runStep(Value done) {
  Value hasAll = write.flag(true);
  SmallVector<std::pair<Value, DictionaryAttr>> elements;
  for (auto [reader, iterator] : llvm::zip_equal(parts.readers, iterators)) {
    Expected<DictionaryAttr> attributes = convertAttributes(graph, *reader);
    auto element = attributes
                       ? createOp(write.builder, graph.getLocation(*reader),
                                  "IteratorGetNextAsOptional", iterator,
                                  attributes->getValue())
                       : attributes.takeError();
    if (!element)
      return about(graph.describe(*reader), element.takeError());
    Value optional = (*element)->getResult(0);
    elements.emplace_back(optional, *attributes);
    hasAll = write("LogicalAnd", {hasAll, write("OptionalHasValue", optional)});
  }

  auto update = [&](unsigned hasInput) -> Expected<Values> {
    if (!hasInput)
      return Values{done};
    Values batch;
    for (auto [input, data] : llvm::zip_equal(parts.inputs, inputs))
      batch.push_back(input.take(write, data, done));
    for (auto [optional, attributes] : elements)
      batch.append(
          write.all("OptionalGetValue", optional, attributes.getValue()));
    callPart(write.builder, *parts.update, batch);
    return Values{write("AddV2", {done, write.number(1)})};
  };
  Expected<Progress> progress =
      elements.empty()
          ? update(true)
          : createFork(write.builder, write.location, hasAll, 0, update);
  if (progress)
    progress->push_back(hasAll);
  return progress;
}

Expected<LoopBuilder::Progress> LoopBuilder::runSteps(Value done, Value limit) {
  return createLoop(
      write.builder, write.location, {done, write.flag(true)},
      [&](ValueRange progress) -> Expected<Values> {
        return Values{write(
            "LogicalAnd", {progress[1], write("Less", {progress[0], limit})})};
      },
      [&](ValueRange progress) { return runStep(progress[0]); });
}

Error LoopBuilder::runLoop() {
  Value batches = countBatches();
  // How many more steps may run, or null for any number.
  auto countLeft = [&](Value done) {
    Value left = batches ? write("Sub", {batches, done}) : Value();
    if (!evaluation.steps)
      return left;
    Value steps =
        write("Sub", {write.number(*evaluation.steps), evalStep.read(write)});
    return left ? write("Minimum", {left, steps}) : steps;
  };
  auto goesOn = [&](ValueRange progress) -> Expected<Values> {
    Value left = countLeft(progress[0]);
    if (!left)
      return Values{progress[1]};
    return Values{write("LogicalAnd",
                        {progress[1], write("Less", {write.number(0), left})})};
  };
  auto advance = [&](ValueRange progress) -> Expected<Values> {
    Value done = progress[0],
          count = write.number(evaluation.iterationsPerLoop);
    bool isSingle = evaluation.iterationsPerLoop == 1;
    if (Value left = isSingle ? Value() : countLeft(done))
      count = write("Minimum", {count, left});
    Expected<Progress> next =
        isSingle ? runStep(done)
                 : runSteps(done, write("AddV2", {done, count}));
    if (next && !parts.countsItself)
      evalStep.add(write, write("Sub", {next->front(), done}));
    return next;
  };
  return createLoop(write.builder, write.location,
                    {write.number(0), write.flag(true)}, goesOn, advance)
      .takeError();
}

Error LoopBuilder::run() {
  if (Error error = openEvalStep())
    return error;
  evalStep.assign(write, write.number(0));
  for (const Routine *part : parts.start)
    callPart(write.builder, *part, inputs);
  if (parts.iterators)
    iterators = callPart(write.builder, *parts.iterators, inputs);
  return runLoop();
}

Expected<Values> LoopBuilder::report() {
  Values results = callPart(write.builder, *parts.metrics, inputs);
  for (auto [result, fetch] :
       llvm::zip_equal(results, parts.metrics->subgraph.fetches))
    if (const Node &node = *fetch.tensor.first; node.op() == "VarHandleOp")
      if (Attribute dtype =
              cantFail(convertAttributes(graph, node)).get("dtype");
          isa_and_present<TypeAttr>(dtype))
        result = write("ReadVariableOp", result, {{"dtype", dtype}});
  if (!parts.globalStep) {
    results.push_back(write.number(parts.savedGlobalStep));
  } else {
    Expected<Counter> step = Counter::open(write, graph, *parts.globalStep);
    if (!step)
      return step.takeError();
    results.push_back(step->read(write));
  }
  func::ReturnOp::create(write.builder, write.location, results);
  return results;
}

static bool isUnseeded(Operation *op) {
  const tf::Schema *schema = tf::TFDialect::getSchema(op);
  auto isZero = [&](StringRef attribute) {
    auto seed = op->getAttrOfType<IntegerAttr>(attribute);
    return !seed || seed.getValue().isZero();
  };
  return schema && schema->hasSeedAttributes() && isZero("seed") &&
         isZero("seed2");
}

/// As a graph's seed does in TensorFlow, this gives each op its own stream.
static void seedRandomOps(func::FuncOp entry, SymbolTable &symbols,
                          int64_t seed) {
  Builder builder(entry);
  int64_t count = 0;
  SetVector<Operation *> functions;
  functions.insert(entry);
  for (size_t i = 0; i < functions.size(); ++i)
    functions[i]->walk([&](Operation *op) {
      if (auto call = dyn_cast<tf::CallOp>(op))
        functions.insert(symbols.lookup(call.getCallee()));
      if (!isUnseeded(op))
        return;
      op->setAttr("seed", builder.getI64IntegerAttr(seed));
      op->setAttr("seed2", builder.getI64IntegerAttr(++count));
    });
}

Error EvaluationLoop::buildEntry(SymbolTable &symbols, const std::string &name,
                                 bool runs) {
  Builder builder(graph.getContext());
  SmallVector<Type> types;
  std::vector<Feed> feeds;
  for (const BatchedInput &input : parts.inputs) {
    types.push_back(input.type);
    feeds.push_back({input.name});
  }
  auto function = func::FuncOp::create(
      tf::getNodeLocation(graph.getContext(), getName(), "evaluation"), name,
      builder.getFunctionType(types, {}));
  // Entries keep the order in which the user gave them.
  symbols.insert(function, parts.update->op->getIterator());

  LoopBuilder loop(graph, *entry.evaluation, parts, function);
  if (runs)
    if (Error error = loop.run())
      return error;
  Expected<Values> results = loop.report();
  if (!results)
    return results.takeError();
  function.setType(
      builder.getFunctionType(types, ValueRange(*results).getTypes()));
  std::vector<Fetch> fetches = parts.metrics->subgraph.fetches;
  fetches.push_back({"global_step"});
  namePorts(function, feeds, fetches);
  seedRandomOps(function, symbols, entry.evaluation->seed);
  return Error::success();
}

Error EvaluationLoop::build(SymbolTable &symbols) {
  std::string name = getName().str();
  if (Error error = buildEntry(symbols, name, /*runs=*/true))
    return error;
  return parts.hasInnerReaders
             ? buildEntry(symbols, name + "_metrics", /*runs=*/false)
             : Error::success();
}

} // namespace firn::importer
