// Works on the graph's own nodes, which are what TensorFlow can fetch.

#include "compiler/driver/verify/Calls.h"

#include "compiler/import/Attributes.h"
#include "compiler/import/FeedTypes.h"
#include "compiler/import/Liveness.h"
#include "compiler/import/inspect/Inlining.h"
#include "compiler/import/load/Tracer.h"
#include "compiler/import/strip/NodeWriter.h"
#include "dialects/tf/DType.h"
#include "dialects/tf/NodeLocation.h"
#include "dialects/tf/Resources.h"
#include "dialects/tf/TFDialect.h"
#include "runtime/core/DType.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

using namespace llvm;
using namespace firn;
using namespace firn::importer;

static std::string getName(TensorRef tensor) {
  return tensor.first->name() + ":" + std::to_string(tensor.second);
}

static TensorRef getTensor(Port port) {
  return {port.vertex->node, port.index};
}

void firn::seedRandomOps(proto::GraphDef &graph, uint64_t first,
                         mlir::MLIRContext &context) {
  auto *dialect = context.getOrLoadDialect<tf::TFDialect>();
  uint64_t next = first;
  auto seed = [&](Node &node) {
    const tf::Schema *schema = dialect->getSchema(node.op());
    if (schema && schema->hasSeedAttributes() &&
        all_of(ArrayRef<StringRef>{"seed", "seed2"}, [&](auto key) {
          const proto::AttrValue *value = findAttr(node, key);
          return !value || (value->has_i() && value->i() == 0);
        }))
      editAttr(node, "seed").set_i(int64_t(++next));
  };
  for_each(*graph.mutable_node(), seed);
  for (proto::Function &function : *graph.mutable_library()->mutable_function())
    for_each(*function.mutable_node_def(), seed);
}

static Error addEntries(Program &program, const Graph &graph,
                        ArrayRef<proto::Signature> signatures,
                        ArrayRef<Entry> entries) {
  for (const Entry &entry : entries) {
    Expected<Subgraph> subgraph = resolveEntry(graph, signatures, entry);
    if (!subgraph)
      return subgraph.takeError();
    if (Error error = program.addEntry(std::move(*subgraph)))
      return error;
  }
  return Error::success();
}

static Expected<VerifiedCall> describeCall(const Routine &routine) {
  const Subgraph &subgraph = routine.subgraph;
  auto types = getFeedTypes(*routine.graph, subgraph);
  if (!types)
    return types.takeError();
  VerifiedCall call{.entry = {.name = subgraph.name}};
  for (auto [feed, type] : zip_equal(subgraph.feeds, *types))
    call.entry.inputs.push_back(
        {getName(feed.tensor), getSizes(cast<mlir::TensorType>(type))});
  for (const Fetch &fetch : subgraph.fetches) {
    call.entry.outputs.push_back(getName(fetch.tensor));
    call.outputNames.push_back(fetch.name);
  }
  for (const Node *target : subgraph.targets)
    call.entry.ops.push_back(target->name());
  return call;
}

/// Reads all the variables of `program`, if it writes any.
static VerifiedCall readVariables(const Program &program,
                                  proto::GraphDef &graph) {
  Tracer tracer;
  Usage usage;
  MapVector<StringRef, const Node *> variables;
  for (const Routine &entry : program.entries) {
    tracer.addUsage(entry, usage);
    for (const Node *node : entry.getLiveNodes())
      if (tf::isVariableNode(node->op()))
        variables.try_emplace(
            usage.used.insert(getResourceName(*node, node->name()))
                .first->getKey(),
            node);
  }
  VerifiedCall call{.entry = {.name = "variables afterwards"}};
  if (none_of(variables.keys(),
              [&](StringRef name) { return usage.written.contains(name); }))
    return call;
  NodeWriter writer(*graph.mutable_node());
  for (auto [name, node] : variables) {
    const Node *read = node;
    if (const proto::AttrValue *dtype = findAttr(*node, "dtype");
        dtype && node->op() == "VarHandleOp") {
      Node &added =
          writer.add(node->name() + "/value", "ReadVariableOp", node->name());
      editAttr(added, "dtype") = *dtype;
      read = &added;
    }
    call.entry.outputs.push_back(getName({read, 0}));
    call.outputNames.push_back(name.str());
  }
  return call;
}

Expected<std::vector<VerifiedCall>>
firn::planCalls(Model &model, std::vector<Entry> &entries,
                mlir::MLIRContext &context) {
  ModelGraph own(model, context);
  Program program(own.graph);
  if (Error error = addEntries(program, own.graph, model.signatures, entries))
    return error;
  std::vector<VerifiedCall> calls;
  for (const Routine &entry : program.entries)
    if (Error error = describeCall(entry).moveInto(calls.emplace_back()))
      return error;
  VerifiedCall last = readVariables(program, model.graph);
  if (!last.entry.outputs.empty())
    entries.push_back(calls.emplace_back(std::move(last)).entry);
  return calls;
}

/// Whether an output means nothing but to the implementation that made it.
static bool isScratch(StringRef op, unsigned index) {
  if (op.starts_with("FusedBatchNorm"))
    return index > 2;
  return op.consume_front("TensorArray") &&
         none_of(ArrayRef<StringRef>{"Concat", "Gather", "Read", "Size"},
                 [&](StringRef kind) { return op.starts_with(kind); });
}

/// Whether a tensor has a value of its own, which both sides can hand out.
static bool canProbe(const Routine &entry, Port port) {
  const Node &node = *port.vertex->node;
  StringRef op = node.op();
  if (getGuard(port) != entry.flow->guards.getRoot() || tf::isAlias(op) ||
      is_contained({"Const", "IdentityN"}, op) || isResourceNode(op) ||
      getWrittenInput(op) || isScratch(op, port.index))
    return false;
  auto dtypes = getOutputDTypes(*entry.graph, node);
  if (!dtypes || port.index >= dtypes->size())
    return false;
  std::string dtype = tf::getDTypeName((*dtypes)[port.index]);
  return any_of(rt::DTypes, [&](auto &known) { return dtype == known.name; });
}

/// Goes back as far as tensors that are probed or fed.
static std::vector<std::string>
findOperands(const Vertex &vertex, const DenseSet<TensorRef> &probed) {
  SetVector<const Vertex *> visited;
  SetVector<TensorRef> operands;
  visited.insert(&vertex);
  for (size_t next = 0; next < visited.size(); ++next)
    for (Port input : visited[next]->inputs) {
      if (input.vertex->role == Role::Feed || probed.contains(getTensor(input)))
        operands.insert(getTensor(input));
      else
        visited.insert(input.vertex);
    }
  return {map_iterator(operands.begin(), getName),
          map_iterator(operands.end(), getName)};
}

/// What reads a probe waits for its node, so no entry may `cut` that off.
static void addProbes(const Routine &entry, size_t call,
                      const DenseSet<const Node *> &cut,
                      const StringMap<std::string> &originalNames,
                      std::vector<Probe> &probes) {
  DenseSet<TensorRef> probed;
  DenseMap<const Node *, SmallVector<Port, 1>> byNode;
  auto consider = [&](Port port) {
    if (!cut.contains(port.vertex->node) && canProbe(entry, port) &&
        probed.insert(getTensor(port)).second)
      byNode[port.vertex->node].push_back(port);
  };
  for_each(entry.flow->fetches, consider);
  for (const Vertex &vertex : entry.flow->vertices)
    if (vertex.guard)
      for_each(vertex.inputs, consider);

  auto add = [&](Port port, bool isOutput) {
    const Node &node = *port.vertex->node;
    std::string name = originalNames.lookup(node.name());
    probes.push_back({call, getName(getTensor(port)),
                      tf::describeNode(tf::getNodeLocation(
                          entry.graph->getContext(),
                          name.empty() ? node.name() : name, node.op())),
                      port.index, isOutput, port.vertex->role != Role::Plain,
                      findOperands(*port.vertex, probed)});
  };
  for (const Node *node : entry.subgraph.nodes)
    for (Port port : byNode.lookup(node))
      add(port, /*isOutput=*/false);
  for (Port port : entry.flow->fetches)
    add(port, /*isOutput=*/true);
}

Expected<std::vector<Probe>> firn::exposeTensors(Model &model,
                                                 ArrayRef<VerifiedCall> calls,
                                                 mlir::MLIRContext &context) {
  auto entries = map_to_vector<1>(calls, [](auto &call) { return call.entry; });
  InlinedGraph inlined;
  {
    ModelGraph own(model, context);
    Program program(own.graph);
    if (Error error = addEntries(program, own.graph, {}, entries))
      return error;
    inlined = inlineCalls(own.graph, program);
  }
  model.graph = std::move(inlined.def);
  ModelGraph own(model, context);
  Program program(own.graph);
  if (Error error = addEntries(program, own.graph, {}, entries))
    return error;
  DenseSet<const Node *> cut;
  for (const Routine &entry : program.entries)
    for (const Feed &feed : entry.subgraph.feeds)
      cut.insert(feed.tensor.first);
  std::vector<Probe> probes;
  for (auto [call, entry] : enumerate(program.entries))
    addProbes(entry, call, cut, inlined.originalNames, probes);
  return probes;
}
