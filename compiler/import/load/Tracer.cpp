// Ops are known here by name alone, since a saver's have no rule and since an
// unsupported op must not pass for one that does nothing.

#include "compiler/import/load/Tracer.h"

#include "compiler/import/Liveness.h"
#include "dialects/tf/Resources.h"

#include <set>

using namespace llvm;

namespace firn::importer {

/// A table's import has the most inputs that matter: handle, keys and values.
static constexpr size_t tracedInputs = 3;

bool isTableNode(StringRef op) { return op.contains("HashTable"); }

bool isResourceNode(StringRef op) {
  return tf::isVariableNode(op) || isTableNode(op) || op == "Iterator" ||
         op == "IteratorV2" || op.ends_with("ConditionalAccumulator");
}

std::string getResourceName(const Node &node, StringRef fullName) {
  auto getText = [&](StringRef name) {
    const proto::AttrValue *value = findAttr(node, name);
    return value ? StringRef(value->s()) : StringRef();
  };
  return tf::getResourceName(getText("container"), getText("shared_name"),
                             fullName);
}

/// Whether the op changes a ref variable and returns the ref.
static bool updatesRef(StringRef op) {
  if (op.starts_with("Scatter"))
    return op != "ScatterNd" && op != "ScatterNdNonAliasingAdd";
  return op.starts_with("Apply") || op.starts_with("SparseApply") ||
         is_contained(
             {"Assign", "AssignAdd", "AssignSub", "StridedSliceAssign"}, op);
}

std::optional<unsigned> getWrittenInput(StringRef op) {
  static constexpr StringLiteral families[] = {"Assign",
                                               "CountUpTo",
                                               "DeserializeIterator",
                                               "DestroyResourceOp",
                                               "InitializeTable",
                                               "LookupTableImport",
                                               "LookupTableInsert",
                                               "LookupTableRemove",
                                               "ResourceApply",
                                               "ResourceCountUpTo",
                                               "ResourceScatter",
                                               "ResourceSparseApply",
                                               "ResourceStridedSliceAssign",
                                               "Rng",
                                               "StatefulRandom",
                                               "StatefulStandard",
                                               "StatefulTruncated",
                                               "StatefulUniform"};
  if (op == "MakeIterator")
    return 1;
  if (updatesRef(op) || op.ends_with("AccumulatorApplyGradient") ||
      op.ends_with("AccumulatorSetGlobalStep") ||
      any_of(families, [&](StringRef name) { return op.starts_with(name); }))
    return 0;
  return std::nullopt;
}

bool isAssignment(StringRef op) {
  return op == "Assign" || op == "AssignVariableOp";
}

std::optional<unsigned> getFileInput(StringRef op) {
  if (op.starts_with("InitializeTableFromTextFile"))
    return 1;
  if (op == "ReadFile")
    return 0;
  return std::nullopt;
}

std::string Origin::getResource() const {
  const Node &node = getNode();
  if (port.vertex->role == Role::Feed || !isResourceNode(node.op()))
    return "";
  return getResourceName(node, routine->graph->getFullName(node));
}

const Origin *Effect::getWritten() const {
  std::optional<unsigned> input = getWrittenInput(node.getNode().op());
  return input && *input < inputs.size() ? &inputs[*input] : nullptr;
}

Tracer::Tracer()
    : Tracer([](StringRef op) {
        return isResourceNode(op) || getWrittenInput(op) || getFileInput(op);
      }) {}

/// The input that a vertex without callees passes on to this output.
static std::optional<Port> stepBack(Port port) {
  const Vertex &vertex = *port.vertex;
  StringRef op = vertex.node->op();
  if (vertex.inputs.empty())
    return std::nullopt;
  if (getOrigin(port) != port)
    return getOrigin(port);
  if (vertex.role == Role::Enter || vertex.role == Role::Exit ||
      tf::isAlias(op) || updatesRef(op) || op == "ReadVariableOp")
    return vertex.inputs.front();
  if (op == "IdentityN" && port.index < vertex.inputs.size())
    return vertex.inputs[port.index];
  if (!isVariable(vertex) || port.index != 0)
    return std::nullopt;
  bool isFirst = vertex.inputs[0].vertex->role == Role::NextIteration;
  Port next = vertex.inputs[isFirst ? 0 : 1].vertex->inputs.front();
  if (getOrigin(next) != port)
    return std::nullopt;
  return vertex.inputs[isFirst ? 1 : 0];
}

std::optional<Origin> Tracer::traceResult(const Routine &callee,
                                          unsigned index) {
  if (!callee.flow || index >= callee.flow->fetches.size())
    return std::nullopt;
  if (auto known = results.find({&callee, index}); known != results.end())
    return known->second;
  Origin origin = trace(callee, callee.flow->fetches[index]);
  results.try_emplace({&callee, index}, origin);
  return origin;
}

/// The input of `call` that `origin` stands for, if it is an argument.
std::optional<Port> Tracer::getArgument(const Vertex &call,
                                        const Routine &callee, Origin origin) {
  if (origin.routine != &callee || origin.port.vertex->role != Role::Feed ||
      call.role == Role::Plain || callee.flow->feeds.empty())
    return std::nullopt;
  if (!feedPositions.contains(callee.flow->feeds.front()))
    for (auto [position, feed] : enumerate(callee.flow->feeds))
      feedPositions[feed] = position;
  unsigned input = feedPositions.lookup(origin.port.vertex) +
                   (call.role == Role::If || call.role == Role::Case);
  if (input >= call.inputs.size())
    return std::nullopt;
  return call.inputs[input];
}

Origin Tracer::trace(const Routine &routine, Port port) {
  while (true) {
    const Vertex &vertex = *port.vertex;
    std::optional<Port> earlier = stepBack(port);
    if (!vertex.callees.empty() &&
        is_contained({Role::Function, Role::Call, Role::While}, vertex.role)) {
      const Routine &callee = *vertex.callees.back();
      std::optional<Origin> result = traceResult(callee, port.index);
      if (result)
        earlier = getArgument(vertex, callee, *result);
      if (result && !earlier && vertex.role != Role::While)
        return *result;
      // Only what a loop returns in its own place is the same at every step.
      if (earlier && vertex.role == Role::While &&
          feedPositions.lookup(result->port.vertex) != port.index)
        earlier.reset();
    }
    if (!earlier)
      return {&routine, port};
    port = *earlier;
  }
}

ArrayRef<Effect> Tracer::getEffects(const Routine &routine) {
  auto [entry, isNew] = effects.try_emplace(&routine);
  std::vector<Effect> &found = entry->second;
  if (!isNew || !routine.flow)
    return found;

  std::set<SmallVector<std::pair<const Vertex *, unsigned>, 4>> seen;
  auto add = [&](Effect effect) {
    decltype(seen)::value_type key = {{effect.node.port.vertex, 0}};
    for (const Origin &input : effect.inputs)
      key.emplace_back(input.port.vertex, input.port.index);
    if (seen.insert(std::move(key)).second)
      found.push_back(std::move(effect));
  };
  for (Vertex &vertex : routine.flow->vertices) {
    StringRef op = vertex.node->op();
    if (!vertex.guard)
      continue;
    if (vertex.role == Role::Plain && isEffect(op)) {
      Effect effect{{&routine, {&vertex}}};
      for (Port input : ArrayRef(vertex.inputs).take_front(tracedInputs))
        effect.inputs.push_back(trace(routine, input));
      add(std::move(effect));
    }
    for (const Routine *callee : vertex.callees)
      for (Effect effect : getEffects(*callee)) {
        for (Origin &input : effect.inputs)
          if (std::optional<Port> port = getArgument(vertex, *callee, input))
            input = trace(routine, *port);
        add(std::move(effect));
      }
  }
  return found;
}

void Tracer::addUsage(const Routine &routine, Usage &usage) {
  for (const Effect &effect : getEffects(routine)) {
    if (std::string name = effect.node.getResource(); !name.empty())
      usage.used.insert(name);
    const Origin *written = effect.getWritten();
    if (!written)
      continue;
    std::string name = written->getResource();
    if (name.empty()) {
      usage.hasOtherWrites |= written->port.vertex->role != Role::Plain;
      continue;
    }
    usage.written.insert(name);
    if (isAssignment(effect.node.getNode().op()))
      usage.assigned.insert(name);
  }
}

} // namespace firn::importer
