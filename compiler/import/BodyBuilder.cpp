// Creates one op for each plain node, and regions for forks and loops. The
// nodes that route values leave no op behind.

#include "compiler/import/BodyBuilder.h"

#include "compiler/import/Attributes.h"
#include "compiler/import/Calls.h"
#include "compiler/import/Escapes.h"
#include "compiler/import/Failure.h"
#include "compiler/import/Liveness.h"
#include "compiler/import/Nesting.h"
#include "compiler/import/Ops.h"

using namespace mlir;
using llvm::Error;
using llvm::Expected;

namespace firn::importer {

namespace {
/// Values are used wherever the graph uses them; resolveEscapes then adds
/// scopes.
class BodyBuilder {
public:
  BodyBuilder(const Routine &routine, AttributeCache &attributes,
              Gradients &gradients)
      : graph(*routine.graph), flow(*routine.flow), attributes(attributes),
        gradients(gradients), builder(graph.getContext()) {}

  Expected<Values> build(const Subgraph &subgraph, func::FuncOp function);

private:
  Error add(const Steps &steps);
  Error addVertex(const Vertex &vertex);
  Error addMerge(const Vertex &merge);
  Error addFork(const Step &step);
  Error addLoop(const Step &step);

  Location locate(const Vertex &vertex) const {
    return graph.getLocation(*vertex.node);
  }
  Error blame(const Vertex &vertex, Error cause) const {
    return about(graph.describe(*vertex.node), std::move(cause));
  }
  Expected<Value> read(Port port) const;
  Error readMerged(const Vertex &merge, unsigned input, Values &result);
  void defineMerged(const Vertex &merge, ValueRange &rest);

  Value createBool(Location location, bool value) {
    return createScalar(builder, location, builder.getI1Type(), value);
  }
  Value getPredicate(const Fork &fork);
  Value createTest(Location location, Guard *known, Guard *guard);
  void requireLive(const Vertex &vertex, Guard *known, Guard *guard);

  const Graph &graph;
  Flow &flow;
  AttributeCache &attributes;
  Gradients &gradients;
  OpBuilder builder;
  DenseMap<const Vertex *, Values> outputs;
  /// For each Merge that may have no live input, whether it has one.
  DenseMap<const Vertex *, Value> liveness;
};
} // namespace

Expected<Value> BodyBuilder::read(Port port) const {
  const Values &values = outputs.at(port.vertex);
  if (Error error = graph.checkOutputIndex({port.vertex->node, port.index},
                                           values.size()))
    return error;
  return values[port.index];
}

/// A Switch has read the predicate already. Unlike If, it takes only a scalar.
Value BodyBuilder::getPredicate(const Fork &fork) {
  Port port = fork.predicate.port;
  if (port.index == Port::liveness)
    return liveness.at(port.vertex);
  NamedAttribute scalar("shape", builder.getDenseI64ArrayAttr({}));
  return cantFail(createOp(builder, locate(*port.vertex), "EnsureShape",
                           cantFail(read(port)), scalar))
      ->getResult(0);
}

/// Whether `guard` holds, where its ancestor `known` does.
Value BodyBuilder::createTest(Location location, Guard *known, Guard *guard) {
  Value holds = createBool(location, true);
  for (Guard *step : GuardTree::getPath(known, guard)) {
    auto isTaken = [&](unsigned branch) {
      return Values{createBool(location, branch == step->branch)};
    };
    // A predicate has a value only where the steps before it hold.
    auto goOn = [&](unsigned heldSoFar) -> Expected<Values> {
      if (!heldSoFar)
        return Values{createBool(location, false)};
      return createFork(builder, location, getPredicate(*step->fork),
                        step->fork->predicate.cases, isTaken);
    };
    holds = cantFail(step->parent == known
                         ? goOn(true)
                         : createFork(builder, location, holds, 0, goOn))[0];
  }
  return holds;
}

void BodyBuilder::requireLive(const Vertex &vertex, Guard *known,
                              Guard *guard) {
  if (guard == known)
    return;
  Location location = locate(vertex);
  Value isLive = createTest(location, known, guard);
  Type string = builder.getType<tf::StringType>();
  StringRef text = "its value is needed, but is dead: it lies in a branch that "
                   "was not taken";
  Value message = createText(builder, location, text);
  cantFail(createOp(builder, location, "Assert", {isLive, message},
                    NamedAttribute("T", builder.getTypeArrayAttr(string))));
}

/// Appends the outputs that a Merge has if this input is the live one.
Error BodyBuilder::readMerged(const Vertex &merge, unsigned input,
                              Values &result) {
  if (Error error = read(merge.inputs[input]).moveInto(result.emplace_back()))
    return blame(merge, std::move(error));
  if (merge.isIndexRead)
    result.push_back(
        createScalar(builder, locate(merge), builder.getI32Type(), input));
  return Error::success();
}

/// Takes what readMerged gives from the front of `rest`.
void BodyBuilder::defineMerged(const Vertex &merge, ValueRange &rest) {
  Values &values = outputs[&merge] = rest.take_front(1 + merge.isIndexRead);
  rest = rest.drop_front(values.size());
  values.resize(2);
}

/// A Merge that does not just close a fork takes its first live input.
Error BodyBuilder::addMerge(const Vertex &merge) {
  Location location = locate(merge);
  bool mayBeDead = merge.outputGuards.front() != merge.guard;
  Values chosen;
  for (unsigned input : llvm::reverse(llvm::seq(merge.inputs.size()))) {
    Guard *guard = getGuard(merge.inputs[input]);
    if (!guard)
      continue;
    Values candidate;
    if (Error error = readMerged(merge, input, candidate))
      return error;
    if (mayBeDead)
      candidate.push_back(createTest(location, merge.guard, guard));
    if (chosen.empty() || guard == merge.guard) {
      chosen = candidate;
      continue;
    }
    Value isLive =
        mayBeDead ? candidate.back() : createTest(location, merge.guard, guard);
    auto choose = [&](unsigned branch) { return branch ? candidate : chosen; };
    if (Error error =
            createFork(builder, location, isLive, 0, choose).moveInto(chosen))
      return error;
  }
  ValueRange rest = chosen;
  defineMerged(merge, rest);
  if (mayBeDead)
    liveness[&merge] = rest.front();
  return Error::success();
}

Error BodyBuilder::addFork(const Step &step) {
  const Fork &fork = *step.fork;
  auto addBranch = [&](unsigned branch) -> Expected<Values> {
    if (Error error = add(step.parts[branch]))
      return error;
    Values yielded;
    for (const Vertex *merge : step.merges) {
      const Port *input = llvm::find_if(merge->inputs, [&](Port port) {
        return getGuard(port) == fork.branches[branch];
      });
      if (Error error =
              readMerged(*merge, input - merge->inputs.begin(), yielded))
        return error;
    }
    return yielded;
  };
  Location location = locate(step.merges.empty() ? *fork.predicate.port.vertex
                                                 : *step.merges.front());
  Expected<Values> results = createFork(builder, location, getPredicate(fork),
                                        fork.predicate.cases, addBranch);
  if (!results)
    return results.takeError();
  ValueRange rest = *results;
  for (const Vertex *merge : step.merges)
    defineMerged(*merge, rest);
  return Error::success();
}

Error BodyBuilder::addLoop(const Step &step) {
  const Frame &frame = *step.vertex->entered;
  const Steps &wayOut = step.parts[0], &body = step.parts[1],
              &header = step.parts[2];

  // What the body returns unchanged is captured instead of carried.
  SmallVector<Variable> carried;
  Values inits;
  for (Variable variable : frame.variables) {
    auto [merge, first, next] = variable;
    Port source = getOrigin(merge->inputs[next].vertex->inputs.front());
    if (Error error = readMerged(*merge, first, inits))
      return error;
    if (source != Port{merge} || merge->isIndexRead)
      carried.push_back(variable);
    else
      outputs[merge] = {inits.pop_back_val(), nullptr};
  }

  auto addCondition = [&](ValueRange arguments) -> Expected<Values> {
    for (Variable variable : carried)
      defineMerged(*variable.merge, arguments);
    if (Error error = add(header))
      return error;
    return Values{getPredicate(*frame.fork)};
  };
  auto addBody = [&](ValueRange) -> Expected<Values> {
    if (Error error = add(body))
      return error;
    Values yielded;
    for (auto [merge, first, next] : carried) {
      const Vertex &source = *merge->inputs[next].vertex;
      requireLive(source, frame.fork->branches[1], source.guard);
      if (Error error = readMerged(*merge, next, yielded))
        return error;
    }
    return yielded;
  };
  if (Error error = createLoop(builder, locate(*frame.condition), inits,
                               addCondition, addBody)
                        .takeError())
    return error;
  return add(wayOut);
}

/// A dataset that a SavedModel keeps has the handles of its caches and seed
/// generators as constants, which refer to nothing once they are loaded.
static bool isSavedHandle(const Node &node) {
  const proto::AttrValue *dtype =
      node.op() == "Const" ? findAttr(node, "dtype") : nullptr;
  return dtype && dtype->type() == proto::DT_RESOURCE;
}

Error BodyBuilder::addVertex(const Vertex &vertex) {
  if (vertex.role == Role::Merge)
    return isVariable(vertex) ? Error::success() : addMerge(vertex);

  const Node &node = *vertex.node;
  Values inputs;
  for (Port input : vertex.inputs)
    if (Error error = read(input).moveInto(inputs.emplace_back()))
      return blame(vertex, std::move(error));

  if (isSavedHandle(node)) {
    outputs[&vertex] =
        cantFail(createOp(builder, locate(vertex), "DummyMemoryCache", {}, {}))
            ->getResults();
    return Error::success();
  }

  if (vertex.role == Role::Plain) {
    DictionaryAttr &attrs = attributes[&node];
    if (!attrs)
      if (Error error = convertAttributes(graph, node).moveInto(attrs))
        return blame(vertex, std::move(error));
    Expected<Operation *> op =
        createOp(builder, locate(vertex), node.op(), inputs, attrs.getValue());
    if (!op)
      return blame(vertex, op.takeError());
    for (auto [name, callee] :
         llvm::zip(getFunctionAttrNames(graph, node), vertex.callees))
      (*op)->setAttr(name, FlatSymbolRefAttr::get(callee->op));
    outputs[&vertex] = (*op)->getResults();
    return Error::success();
  }

  if (vertex.role == Role::Function)
    return buildCalls(builder, locate(vertex), vertex, inputs, gradients)
        .moveInto(outputs[&vertex]);
  auto dtypes = graph.getSchema(node)->inferOutputs(
      convertSchemaAttributes(graph, node), getDTypes(ValueRange(inputs)));
  if (!dtypes)
    return blame(vertex, dtypes.takeError());
  Values &results = outputs[&vertex];
  if (vertex.callees.empty()) {
    results.assign(dtypes->size(), inputs.empty() ? Value() : inputs.front());
    return Error::success();
  }
  if (Error error =
          buildCalls(builder, locate(vertex), vertex, inputs, gradients)
              .moveInto(results))
    return error;
  if (getDTypes(ValueRange(results)) != *dtypes)
    return blame(vertex, fail("must give {0}, but its function gives {1}",
                              formatDTypes(*dtypes),
                              formatDTypes(ValueRange(results))));
  return Error::success();
}

Error BodyBuilder::add(const Steps &steps) {
  for (const Step &step : steps)
    if (Error error = step.fork ? addFork(step)
                      : step.vertex->role == Role::Loop
                          ? addLoop(step)
                          : addVertex(*step.vertex))
      return error;
  return Error::success();
}

Expected<Values> BodyBuilder::build(const Subgraph &subgraph,
                                    func::FuncOp function) {
  builder.setInsertionPointToEnd(function.addEntryBlock());
  for (auto [feed, argument] :
       llvm::zip_equal(flow.feeds, function.getArguments())) {
    argument.setLoc(locate(*feed));
    outputs[feed] = {argument};
  }
  Expected<Steps> steps = nest(graph, flow);
  if (!steps)
    return steps.takeError();
  if (Error error = add(*steps))
    return error;

  Values results;
  for (auto [fetch, port] : llvm::zip_equal(subgraph.fetches, flow.fetches)) {
    if (!getGuard(port))
      return fail(
          "output '{0}' never has a value: {1} lies in a branch that is "
          "never taken",
          fetch.name, graph.describe(*port.vertex->node));
    if (Error error = read(port).moveInto(results.emplace_back()))
      return about("output '" + fetch.name + "'", std::move(error));
    requireLive(*port.vertex, flow.guards.getRoot(), getGuard(port));
  }
  auto end = func::ReturnOp::create(builder, builder.getUnknownLoc(), results);
  if (Error error = resolveEscapes(function))
    return error;
  return Values(end.getOperands());
}

Expected<Values> buildBody(const Routine &routine, AttributeCache &attributes,
                           Gradients &gradients) {
  return BodyBuilder(routine, attributes, gradients)
      .build(routine.subgraph, routine.op);
}

} // namespace firn::importer
