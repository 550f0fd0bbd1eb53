// Walks the call graph depth first, and instantiates each function once.

#include "compiler/import/Program.h"

#include "compiler/import/AccessOrder.h"
#include "compiler/import/Attributes.h"
#include "compiler/import/Failure.h"
#include "compiler/import/FunctionBody.h"
#include "compiler/import/Liveness.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace firn::importer {

using References = SmallVector<proto::FunctionRef, 2>;

/// Attributes that hold functions with attributes can double at each call.
static constexpr size_t maxReferenceBytes = 1 << 24;

static Expected<References> getFunctionAttrs(const Node &node,
                                             ArrayRef<StringRef> names) {
  References references;
  for (StringRef name : names) {
    const proto::AttrValue *value = findAttr(node, name);
    if (value && value->has_func())
      references.push_back(value->func());
    else if (value && name == "branches" && !value->list().func().empty())
      append_range(references, value->list().func());
    else
      return fail("attribute '{0}' must name a function", name);
  }
  return references;
}

/// Branches are in the order of a fork's; a loop's condition comes first.
static Expected<References> getReferences(const Graph &graph,
                                          const Vertex &vertex) {
  const Node &node = *vertex.node;
  switch (vertex.role) {
  case Role::Function: {
    proto::FunctionRef reference;
    reference.set_name(node.op());
    *reference.mutable_attr() = node.attr();
    return References{reference};
  }
  case Role::Call:
  case Role::Gradient:
    return getFunctionAttrs(node, {"f"});
  case Role::If:
    return getFunctionAttrs(node, {"else_branch", "then_branch"});
  case Role::Case:
    return getFunctionAttrs(node, {"branches"});
  case Role::While:
    return getFunctionAttrs(node, {"cond", "body"});
  case Role::Plain:
    return getFunctionAttrs(node, getFunctionAttrNames(graph, node));
  default:
    return References();
  }
}

Expected<Routine *> Program::instantiate(const Site &site,
                                         const proto::FunctionRef &reference) {
  const std::string &name = reference.name();
  const proto::Function *function = graph.getLibrary().lookup(name);
  if (!function)
    return fail("{0} calls '{1}', which is not in the graph's library\nsave "
                "the graph together with its functions",
                site.graph.describe(site.node), name);
  if (auto caller = find(callStack, name); caller != callStack.end())
    return fail(
        "{0}: function '{1}' is recursive: {2} -> {1}\nrecursion is not "
        "supported; write it as a loop",
        site.graph.describe(site.node), name,
        join(caller, callStack.end(), " -> "));

  proto::FunctionRef bound = bindAttributes(*function, reference);
  if (bound.ByteSizeLong() > maxReferenceBytes)
    return fail("{0}: the attributes of '{1}' exceed the limit of {2} bytes",
                site.graph.describe(site.node), name, maxReferenceBytes);
  Routine *&known = instances[bound.SerializeAsString()];
  if (site.depth + (known ? known->height : 0) > maxNesting)
    return nestsTooDeeply(site.graph, site.node);
  if (known)
    return known;

  Routine &routine = *(known = &functions.emplace_back());
  routine.reference = std::move(bound);
  if (Error error = readFunctionBody(graph.getLibrary(), *function, routine))
    return about("function '" + name + "'", std::move(error));
  callStack.push_back(routine.reference.name());
  scope_exit leave([&] { callStack.pop_back(); });
  if (Error error = analyze(routine, site.depth))
    return error;
  return &routine;
}

/// SymbolicGradient may name an op. Its inputs are the op's, and then a
/// gradient for each output.
Expected<Routine *>
Program::instantiateOp(const Site &site, const proto::FunctionRef &reference) {
  const tf::Schema &schema = *site.graph.getSchema(site.node);
  mlir::DictionaryAttr attrs = convertSchemaAttributes(site.graph, site.node);
  SmallVector<mlir::Type> types;
  while (mlir::Type type = schema.getInputType(attrs, types.size()))
    types.push_back(type);
  auto inputs = getOutputDTypes(site.graph, site.node);
  if (!inputs || inputs->size() > types.size())
    return fail("{0}: attributes 'Tin' and 'Tout' do not fit op {1}",
                site.graph.describe(site.node), reference.name());

  Routine &routine = functions.emplace_back();
  routine.reference = reference;
  if (Error error = wrapOp(graph.getLibrary(), *inputs,
                           ArrayRef(types).drop_front(inputs->size()), routine))
    return error;
  if (Error error = analyze(routine, site.depth))
    return error;
  return &routine;
}

/// Instantiates the registered gradients that differentiating `routine` meets.
Error Program::addGradients(const Site &site, Routine &routine) {
  if (routine.gradientSearch == Routine::Started)
    return fail("{0}: the gradient of '{1}' is recursive: it needs itself",
                site.graph.describe(site.node), routine.subgraph.name);
  if (routine.gradientSearch == Routine::Finished || !routine.flow)
    return Error::success();
  routine.gradientSearch = Routine::Started;
  scope_exit finish([&] { routine.gradientSearch = Routine::Finished; });

  proto::FunctionRef gradient = routine.reference;
  gradient.set_name(graph.getLibrary().getGradient(gradient.name()).str());
  if (!gradient.name().empty()) {
    if (Error error = instantiate(site, gradient).moveInto(routine.gradient))
      return error;
    routine.height = std::max(routine.height, routine.gradient->height);
    return Error::success();
  }

  for (const Vertex &vertex : routine.flow->vertices) {
    if (vertex.role != Role::Function && vertex.role != Role::Call)
      continue;
    for (Routine *callee : vertex.callees) {
      if (Error error =
              addGradients({site.graph, site.node, site.depth + 1}, *callee))
        return error;
      routine.height = std::max(routine.height, callee->height + 1);
    }
  }
  return Error::success();
}

Error Program::addCallees(const Site &site, Vertex &vertex) {
  Expected<References> references = getReferences(site.graph, vertex);
  if (!references)
    return about(site.graph.describe(site.node), references.takeError());
  if (vertex.role == Role::If || vertex.role == Role::Case)
    if (auto known = getKnownScalar(site.graph, vertex.inputs.front()))
      *references =
          References{(*references)[selectCase(*known, references->size())]};

  const Library &library = graph.getLibrary();
  Error errors = Error::success();
  for (const proto::FunctionRef &reference : *references) {
    bool namesOp = vertex.role == Role::Gradient &&
                   library.getSchema(reference.name()) &&
                   library.getRole(reference.name()) == Role::Plain;
    Expected<Routine *> callee =
        namesOp ? instantiateOp(site, reference) : instantiate(site, reference);
    if (callee)
      vertex.callees.push_back(*callee);
    else
      errors = joinErrors(std::move(errors), callee.takeError());
  }
  if (errors || vertex.role != Role::Gradient)
    return errors;
  return addGradients(site, *vertex.callees.front());
}

Error Program::analyze(Routine &routine, unsigned depth) {
  auto flow = std::make_unique<Flow>();
  if (Error error = buildFlow(*routine.graph, routine.subgraph, *flow))
    return error;
  if (Error error = assignGuards(*routine.graph, *flow))
    return error;
  orderAccesses(*routine.graph, *flow);

  Error errors = Error::success();
  for (Vertex &vertex : flow->vertices) {
    if (!vertex.guard)
      continue;
    unsigned level = vertex.guard->depth;
    if (depth + level > maxNesting)
      return joinErrors(std::move(errors),
                        nestsTooDeeply(*routine.graph, *vertex.node));
    errors = joinErrors(
        std::move(errors),
        addCallees({*routine.graph, *vertex.node, depth + level + 1}, vertex));
    routine.height = std::max(routine.height, level);
    for (const Routine *callee : vertex.callees)
      routine.height = std::max(routine.height, level + 1 + callee->height);
  }
  routine.flow = std::move(flow);
  return errors;
}

Error Program::addEntry(Subgraph subgraph) {
  Routine &entry = entries.emplace_back();
  entry.graph = &graph;
  entry.subgraph = std::move(subgraph);
  return analyze(entry, 0);
}

} // namespace firn::importer
