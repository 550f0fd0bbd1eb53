// Replaces a body's attribute placeholders, and renumbers its edges, which name
// outputs as `node:argument:index`.

#include "compiler/import/FunctionBody.h"

#include "compiler/import/Attributes.h"
#include "compiler/import/Failure.h"
#include "compiler/import/Schedule.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace firn::importer {

using Slots = SmallVector<tf::Schema::Slot>;

/// The op of a node that stands for an argument. All its outputs are fed.
static constexpr char argumentOp[] = "_Arg";

proto::FunctionRef bindAttributes(const proto::Function &function,
                                  const proto::FunctionRef &reference) {
  proto::FunctionRef bound;
  bound.set_name(reference.name());
  for (const auto &parameter : function.signature().attr()) {
    const proto::AttrValue *value =
        findAttr(reference.attr(), parameter.name());
    if (!value && !parameter.has_default_value())
      continue;
    proto::Attr &attr = *bound.add_attr();
    attr.set_key(parameter.name());
    *attr.mutable_value() = value ? *value : parameter.default_value();
  }
  return bound;
}

/// Protobuf limits how deep this recurses. A placeholder without a value stays,
/// to be reported if its node is needed.
static void substitute(Attrs &attrs, const Attrs &values) {
  for (proto::Attr &attr : attrs) {
    proto::AttrValue &value = *attr.mutable_value();
    if (value.has_func())
      substitute(*value.mutable_func()->mutable_attr(), values);
    else if (value.has_list())
      for (proto::FunctionRef &function : *value.mutable_list()->mutable_func())
        substitute(*function.mutable_attr(), values);
    else if (value.has_placeholder())
      if (const proto::AttrValue *bound = findAttr(values, value.placeholder()))
        value = *bound;
  }
}

namespace {
/// The tensors that one argument of an op or a function stands for.
struct Span {
  unsigned first = 0, count = 0;
};
using Spans = SmallDenseMap<StringRef, Span, 2>;

class EdgeRenamer {
public:
  EdgeRenamer(const Graph &graph, const Spans &arguments)
      : graph(graph), arguments(arguments) {}

  /// An edge that names nothing is kept, to be reported if its node is needed.
  SmallVector<std::string, 1> rename(StringRef edge);

private:
  std::optional<Span> findOutputs(const Node &node, StringRef argument);

  const Graph &graph;
  const Spans &arguments;
  DenseMap<const Node *, Spans> outputs;
};
} // namespace

static Spans getSpans(ArrayRef<tf::Schema::Slot> slots) {
  Spans spans;
  for (auto [index, slot] : enumerate(slots))
    ++spans.try_emplace(slot.argument->name, Span{unsigned(index)})
          .first->second.count;
  return spans;
}

std::optional<Span> EdgeRenamer::findOutputs(const Node &node,
                                             StringRef argument) {
  auto [entry, isNew] = outputs.try_emplace(&node);
  Spans &spans = entry->second;
  if (const tf::Schema *schema = graph.getSchema(node); schema && isNew)
    spans =
        getSpans(expectedToOptional(
                     schema->getOutputs(convertSchemaAttributes(graph, node)))
                     .value_or(Slots()));
  // The node itself is at fault, and will be reported.
  if (spans.empty())
    return Span{0, ~0U};
  // A schema need not name its only output argument.
  for (StringRef name : {argument, StringRef()})
    if (auto found = spans.find(name); found != spans.end())
      return found->second;
  return std::nullopt;
}

SmallVector<std::string, 1> EdgeRenamer::rename(StringRef edge) {
  auto [name, rest] = edge.split(':');
  const Node *node = graph.lookup(name);
  std::optional<Span> span;
  if (node && node->op() == argumentOp) {
    span = Span{0, arguments.lookup(name).count};
  } else if (node && !rest.empty()) {
    span = findOutputs(*node, rest.split(':').first);
    rest = rest.split(':').second;
  }

  unsigned index = 0;
  if (!span ||
      (!rest.empty() && (rest.getAsInteger(10, index) || index >= span->count)))
    return {edge.str()};
  // Without an index, the edge is the whole list.
  unsigned count = rest.empty() && span->count != ~0U ? span->count : 1;
  SmallVector<std::string, 1> renamed;
  for (unsigned i : seq(count))
    renamed.push_back((name + ":" + Twine(span->first + index + i)).str());
  return renamed;
}

static Error getTypes(ArrayRef<tf::Schema::Slot> slots,
                      SmallVectorImpl<mlir::Type> &types) {
  for (auto [argument, type] : slots) {
    if (!type)
      return fail("the dtype of '{0}' is '{1}', which is missing or not "
                  "supported",
                  argument->name, argument->type);
    types.push_back(mlir::UnrankedTensorType::get(type));
  }
  return Error::success();
}

static Node &addNode(proto::GraphDef &def, StringRef name, StringRef op) {
  Node &node = *def.add_node();
  node.set_name(name.str());
  node.set_op(op.str());
  return node;
}

static const Graph &indexGraph(const Library &library, Routine &routine) {
  routine.subgraph.name = routine.reference.name();
  routine.graph =
      &routine.ownGraph.emplace(routine.def, library, routine.subgraph.name);
  return *routine.graph;
}

/// A function runs its stateful nodes even if no result depends on them.
static bool mustRun(const Graph &graph, const proto::Function &function,
                    const Node &node) {
  if (const proto::Function *callee = graph.getLibrary().lookup(node.op()))
    return callee->signature().is_stateful();
  // Where control outputs do not list the effects, an unknown op may have one.
  bool mayHideEffects =
      function.signature().is_stateful() && function.control_ret().empty();
  const tf::Schema *schema = graph.getSchema(node);
  return isStateful(node.op(), schema) ||
         (mayHideEffects && !schema && !isPlaceholder(node) &&
          node.op() != argumentOp);
}

static Error addResults(const proto::Function &function, const Spans &spans,
                        EdgeRenamer &renamer, Routine &routine) {
  const Graph &graph = *routine.graph;
  Subgraph &subgraph = routine.subgraph;
  StringMap<StringRef> returned;
  for (const proto::Function::Return &result : function.ret())
    returned[result.key()] = result.value();
  for (const auto &output : function.signature().output_arg()) {
    const std::string &name = output.name();
    auto edges = renamer.rename(returned.lookup(name));
    if (!returned.contains(name) || edges.size() != spans.lookup(name).count)
      return fail("result '{0}' is not given its value", name);
    for (const std::string &edge : edges)
      if (Error error = graph.findTensor(edge).moveInto(
              subgraph.fetches.emplace_back(Fetch{name}).tensor))
        return about("result '" + name + "'", std::move(error));
  }

  for (const proto::Function::Return &result : function.control_ret())
    if (Error error = graph.find(result.value())
                          .moveInto(subgraph.targets.emplace_back()))
      return about("control output '" + result.key() + "'", std::move(error));
  for (const Node &node : routine.def.node())
    if (mustRun(graph, function, node))
      subgraph.targets.push_back(&node);
  return Error::success();
}

static Error prune(Routine &routine) {
  const Graph &graph = *routine.graph;
  Subgraph &subgraph = routine.subgraph;
  if (Error error = schedule(graph, subgraph).moveInto(subgraph.nodes))
    return error;
  for (const Node *node : subgraph.nodes)
    if (isPlaceholder(*node) || node->op() == argumentOp)
      return fail("needs a tensor of {0} that no call can give",
                  graph.describe(*node));
  return Error::success();
}

Error readFunctionBody(const Library &library, const proto::Function &function,
                       Routine &routine) {
  proto::GraphDef &def = routine.def;
  *def.mutable_node() = function.node_def();
  for (Node &node : *def.mutable_node())
    substitute(*node.mutable_attr(), routine.reference.attr());
  for (const auto &argument : function.signature().input_arg())
    addNode(def, argument.name(), argumentOp);
  const Graph &graph = indexGraph(library, routine);

  Node call;
  call.set_op(routine.reference.name());
  *call.mutable_attr() = routine.reference.attr();
  mlir::DictionaryAttr attributes = convertSchemaAttributes(graph, call);
  Slots inputs, outputs;
  const tf::Schema &schema = *graph.getSchema(call);
  if (Error error = joinErrors(schema.getInputs(attributes).moveInto(inputs),
                               schema.getOutputs(attributes).moveInto(outputs)))
    return error;
  if (Error error = joinErrors(getTypes(inputs, routine.inputTypes),
                               getTypes(outputs, routine.outputTypes)))
    return error;

  Spans arguments = getSpans(inputs);
  for (auto [index, slot] : enumerate(inputs)) {
    StringRef name = slot.argument->name;
    Expected<const Node *> node = graph.find(name);
    if (!node)
      return node.takeError();
    routine.subgraph.feeds.push_back(
        {name.str(), {*node, index - arguments[name].first}});
  }

  EdgeRenamer renamer(graph, arguments);
  for (Node &node : *def.mutable_node())
    for (const std::string &edge : std::exchange(*node.mutable_input(), {}))
      for (std::string &renamed : renamer.rename(edge))
        node.add_input(std::move(renamed));
  if (Error error = addResults(function, getSpans(outputs), renamer, routine))
    return error;
  return prune(routine);
}

Error wrapOp(const Library &library, ArrayRef<mlir::Type> inputs,
             ArrayRef<mlir::Type> outputs, Routine &routine) {
  const Node &argument = addNode(routine.def, "x", argumentOp);
  Node &node = addNode(routine.def, "y", routine.reference.name());
  *node.mutable_attr() = routine.reference.attr();
  for (auto [index, dtype] : enumerate(inputs)) {
    node.add_input("x:" + utostr(index));
    routine.subgraph.feeds.push_back({"x", {&argument, index}});
    routine.inputTypes.push_back(mlir::UnrankedTensorType::get(dtype));
  }
  for (auto [index, dtype] : enumerate(outputs)) {
    routine.subgraph.fetches.push_back({"y", {&node, index}});
    routine.outputTypes.push_back(mlir::UnrankedTensorType::get(dtype));
  }
  indexGraph(library, routine);
  return prune(routine);
}

} // namespace firn::importer
