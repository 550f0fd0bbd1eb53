// Divides an evaluation into what runs before the loop, in it and after it.

#include "compiler/import/evaluation/EvaluationLoop.h"

#include "compiler/import/Failure.h"
#include "compiler/import/FeedTypes.h"

#include "llvm/Support/Endian.h"

using namespace mlir;
using llvm::Error;
using llvm::Expected;

namespace firn::importer {

static constexpr StringLiteral globalStepName = "global_step";

namespace {
class Planner {
public:
  Planner(const Graph &graph, const Entry &entry, StringRef name,
          Loader &loader, const Inventory &inventory, Program &program,
          EvaluationParts &parts)
      : graph(graph), entry(entry), evaluation(*entry.evaluation), name(name),
        loader(loader), inventory(inventory), program(program), parts(parts) {}

  Error plan();

private:
  Subgraph makePart() const {
    return {.name = name.str(), .feeds = feeds, .isPart = true};
  }
  Expected<Routine *> addPart(Subgraph subgraph);
  Error findReaders(const Subgraph &update);
  Error addUpdate(Subgraph update);
  Error addMetrics();
  bool isLocal(const Resource &variable, const Usage &usage) const;
  Error addLocalVariables();
  Error addSetup();
  Error addInputs(const Subgraph &update);
  Error findCounters();
  Error checkEnds() const;

  const Graph &graph;
  const Entry &entry;
  const Evaluation &evaluation;
  StringRef name;
  Loader &loader;
  const Inventory &inventory;
  Program &program;
  EvaluationParts &parts;

  Tracer tracer;
  /// One for each input.
  std::vector<Feed> feeds;
  std::vector<Routine *> routines;
};
} // namespace

static bool isReaderOp(StringRef op) {
  return op == "IteratorGetNext" || op == "IteratorGetNextSync";
}
static bool isReader(const Node &node) { return isReaderOp(node.op()); }

static bool hasReaders(const Routine &routine) {
  return !Tracer(isReaderOp).getEffects(routine).empty();
}

static bool reads(const Routine &routine, size_t input) {
  Port feed{routine.flow->feeds[input]};
  return llvm::is_contained(routine.flow->fetches, feed) ||
         llvm::any_of(routine.flow->vertices, [&](const Vertex &vertex) {
           return llvm::is_contained(vertex.inputs, feed);
         });
}

Expected<Routine *> Planner::addPart(Subgraph subgraph) {
  if (Error error = prune(graph, subgraph))
    return error;
  Error errors = checkPlaceholdersAreFed(graph, subgraph);
  errors = joinErrors(std::move(errors), program.addEntry(std::move(subgraph)));
  if (errors)
    return errors;
  return routines.emplace_back(&program.entries.back());
}

/// The loop can only take over a reader that runs once in every step.
Error Planner::findReaders(const Subgraph &update) {
  if (llvm::none_of(llvm::make_pointee_range(update.nodes), isReader))
    return Error::success();
  Program trial(graph);
  if (Error error = trial.addEntry(update))
    return error;
  Flow &flow = *trial.entries.back().flow;
  Subgraph iterators = makePart();
  for (const Vertex &vertex : flow.vertices) {
    if (vertex.role != Role::Plain || !isReader(*vertex.node) ||
        vertex.guard != flow.guards.getRoot() || vertex.inputs.empty())
      continue;
    parts.readers.push_back(vertex.node);
    iterators.fetches.push_back(
        {vertex.node->name(),
         cantFail(graph.findTensor(vertex.node->input(0)))});
  }
  return addPart(std::move(iterators)).moveInto(parts.iterators);
}

Error Planner::addUpdate(Subgraph update) {
  if (Error error = findReaders(update))
    return error;
  SmallVector<Type> types;
  for (const Node *reader : parts.readers) {
    const proto::AttrValue *dtypes = findAttr(*reader, "output_types");
    if (!dtypes)
      return fail("{0} has no attribute 'output_types'",
                  graph.describe(*reader));
    for (auto [index, dtype] : llvm::enumerate(dtypes->list().type())) {
      TensorRef tensor(reader, index);
      if (llvm::any_of(feeds,
                       [&](auto &feed) { return feed.tensor == tensor; }))
        return fail("{0} is fed only in part\nfeed all that the ops need of "
                    "it, or nothing",
                    graph.describe(*reader));
      Expected<Type> type = convertDType(graph.getContext(), dtype);
      if (!type)
        return about(graph.describe(*reader), type.takeError());
      update.feeds.push_back({reader->name(), tensor});
      types.push_back(UnrankedTensorType::get(*type));
    }
  }
  Expected<Routine *> routine = addPart(std::move(update));
  if (!routine)
    return routine.takeError();
  (*routine)->inputTypes = types;
  parts.update = *routine;
  parts.hasInnerReaders = hasReaders(**routine);
  return Error::success();
}

Error Planner::addMetrics() {
  Subgraph subgraph = makePart();
  llvm::StringSet<> names;
  for (const auto &[metric, tensor] : evaluation.metrics) {
    if (metric == globalStepName)
      return fail("a metric cannot be named 'global_step'\nthe result has the "
                  "global step under that name; choose another");
    if (!names.insert(metric).second)
      return fail("two metrics are named '{0}'", metric);
    if (Error error = graph.findTensor(tensor).moveInto(
            subgraph.fetches.emplace_back(Fetch{metric}).tensor))
      return about("metric '" + metric + "'", std::move(error));
  }
  if (parts.globalStep)
    subgraph.targets.push_back(parts.globalStep);
  if (Error error = addPart(std::move(subgraph)).moveInto(parts.metrics))
    return error;
  if (hasReaders(*parts.metrics))
    return fail("a metric reads a dataset, but is computed after the last "
                "batch\nname the value of a streaming metric, and its update "
                "with --op");
  return Error::success();
}

/// A GraphDef does not say. Of the variables that nothing restores, those that
/// the steps write are taken to be, and counts. Others may be weights.
bool Planner::isLocal(const Resource &variable, const Usage &usage) const {
  if (inventory.hasCollections())
    return variable.isLocal;
  bool isWritten = usage.written.contains(variable.name);
  if (!inventory.hasSaver())
    return isWritten && !loader.hasSavedValue(variable);
  return !variable.restore && (isWritten || variable.isCounter());
}

Error Planner::addLocalVariables() {
  Usage usage;
  for (const Routine *routine : routines)
    tracer.addUsage(*routine, usage);
  std::vector<InitStep> steps;
  for (const Resource &variable : inventory.getVariables())
    if (variable.initializer && isLocal(variable, usage))
      steps.push_back({variable.initializer, variable.name});
  if (Error error = chooseSteps(
          graph, feeds, llvm::to_vector(llvm::make_pointer_range(steps)),
          usage.used))
    return error;

  Subgraph subgraph = makePart();
  for (const InitStep &step : steps)
    if (step.isChosen)
      subgraph.targets.push_back(step.node);
  return addPart(std::move(subgraph))
      .moveInto(*parts.start.insert(parts.start.begin(), nullptr));
}

/// Without being told, it starts each iterator that has just one initialiser.
Error Planner::addSetup() {
  Subgraph subgraph = makePart();
  for (const std::string &op : evaluation.setup)
    if (Error error =
            graph.find(Edge(op).node).moveInto(subgraph.targets.emplace_back()))
      return about("setup op '" + op + "'", std::move(error));

  Usage usage;
  for (const Routine *routine : routines)
    tracer.addUsage(*routine, usage);
  llvm::StringMap<const Node *> starters;
  for (const Node &node : graph.getDef().node()) {
    if (!evaluation.setup.empty() || node.op() != "MakeIterator" ||
        node.input_size() < 2)
      continue;
    const Node *handle = graph.lookup(Edge(node.input(1)).node);
    const Resource *iterator = handle ? inventory.find(*handle) : nullptr;
    if (!iterator || !usage.used.contains(iterator->name))
      continue;
    if (auto [other, isNew] = starters.try_emplace(iterator->name, &node);
        !isNew)
      return fail("{0} has several datasets\nchoose one with --setup {1} or "
                  "--setup {2}",
                  iterator->describe(), other->second->name(), node.name());
    subgraph.targets.push_back(&node);
  }
  return addPart(std::move(subgraph)).moveInto(parts.start.emplace_back());
}

Error Planner::addInputs(const Subgraph &update) {
  SmallVector<Type> types;
  for (auto [index, feed] : llvm::enumerate(feeds)) {
    BatchedInput &input = parts.inputs.emplace_back(BatchedInput{feed.name});
    auto isReadBy = [&](const Routine *part) { return reads(*part, index); };
    if (llvm::any_of(parts.start, isReadBy) || !isReadBy(parts.update)) {
      auto whole =
          getFeedTypes(graph, {.feeds = {feed}, .nodes = update.nodes});
      if (whole)
        input.type = cast<RankedTensorType>(whole->front());
      else
        consumeError(whole.takeError());
    }
    if (!input.type)
      if (Error error =
              chooseLayout(graph, update, feed, evaluation).moveInto(input))
        return error;
    if (input.layout != BatchedInput::Whole &&
        llvm::any_of(routines, [&](const Routine *part) {
          return part != parts.update && isReadBy(part);
        }))
      return fail("input '{0}' is cut into batches, but is also read before or "
                  "after the steps\nas a metric, name the value of a streaming "
                  "one, and its update with --op",
                  feed.name);
    types.push_back(UnrankedTensorType::get(input.type.getElementType()));
  }
  for (Routine *routine : routines)
    routine->inputTypes.insert(routine->inputTypes.begin(), types.begin(),
                               types.end());
  return Error::success();
}

Error Planner::findCounters() {
  auto findNode = [&](StringRef counter) -> const Node * {
    const Resource *variable = inventory.findCounter(counter);
    return variable ? graph.lookup(variable->node->name()) : nullptr;
  };
  parts.evalStep = findNode("eval_step");
  parts.globalStep = findNode(globalStepName);
  const std::optional<Checkpoint> &checkpoint = loader.getCheckpoints().main;
  const SavedTensor *saved =
      checkpoint ? checkpoint->find(globalStepName) : nullptr;
  if (parts.globalStep || !saved || !saved->shape.empty() ||
      !llvm::is_contained({proto::DT_INT32, proto::DT_INT64}, saved->dtype))
    return Error::success();
  Expected<SavedValue> value = checkpoint->read(globalStepName);
  if (!value)
    return value.takeError();
  const char *bytes = value->bytes.data();
  parts.savedGlobalStep = saved->dtype == proto::DT_INT64
                              ? int64_t(llvm::support::endian::read64le(bytes))
                              : int32_t(llvm::support::endian::read32le(bytes));
  return Error::success();
}

static bool addsOne(const Effect &effect, const Node *counter) {
  if (!StringRef(effect.node.getNode().op()).starts_with("AssignAdd") ||
      effect.inputs.size() != 2 || &effect.inputs[0].getNode() != counter)
    return false;
  const Node &amount = effect.inputs[1].getNode();
  const proto::AttrValue *value = findAttr(amount, "value");
  return amount.op() == "Const" && value &&
         (llvm::is_contained(value->tensor().int64_val(), 1) ||
          llvm::is_contained(value->tensor().int_val(), 1));
}

Error Planner::checkEnds() const {
  if (evaluation.steps || !parts.readers.empty() || parts.hasInnerReaders ||
      llvm::any_of(parts.inputs, [](const BatchedInput &input) {
        return input.type.getRank() > 0;
      }))
    return Error::success();
  return fail("evaluation '{0}' would never end: it has neither batches nor a "
              "dataset\ngive --steps N",
              name);
}

Error Planner::plan() {
  if (entry.ops.empty() || !entry.outputs.empty() || !entry.signature.empty())
    return fail("evaluation '{0}' takes ops and metrics, and no --output or "
                "--signature\nname each update with --op NODE, and each result "
                "with --metric NAME=TENSOR",
                name);
  Expected<Subgraph> update =
      resolveEntry(graph, {}, {name.str(), "", entry.inputs, {}, entry.ops});
  if (!update)
    return update.takeError();
  update->isPart = true;
  feeds = update->feeds;
  loader.initializeTables();

  if (Error error = findCounters())
    return error;
  if (Error error = joinErrors(addMetrics(), addUpdate(*update)))
    return error;
  parts.countsItself =
      llvm::any_of(tracer.getEffects(*parts.update), [&](const Effect &effect) {
        return addsOne(effect, parts.evalStep);
      });
  if (Error error = addSetup())
    return error;
  if (Error error = addLocalVariables())
    return error;
  if (Error error = addInputs(*update))
    return error;
  return checkEnds();
}

Error EvaluationLoop::plan(Loader &loader, Program &program) {
  Expected<const Inventory &> inventory = loader.getInventory();
  if (!inventory)
    return inventory.takeError();
  return Planner(graph, entry, getName(), loader, *inventory, program, parts)
      .plan();
}

} // namespace firn::importer
