// Follows deadness through a graph at compile time, by TensorFlow's rules: a
// Switch kills all its outputs but one, a node with a dead data or control
// input is dead, a Merge lives if any data input does, and a ControlTrigger
// always.

#include "compiler/import/Liveness.h"

#include "compiler/import/Constants.h"
#include "compiler/import/Failure.h"

#include "llvm/ADT/SmallVectorExtras.h"

using namespace llvm;

namespace firn::importer {

/// Keeps a damaged count from exhausting memory.
static constexpr int64_t maxCases = 1 << 12;

static bool isSwitch(const Vertex &vertex) {
  return vertex.role == Role::Switch || vertex.role == Role::SwitchN;
}

Guard *getGuard(Port port) {
  ArrayRef<Guard *> guards = port.vertex->outputGuards;
  // An output that does not exist is reported when it is read.
  return guards.empty()
             ? nullptr
             : guards[std::min<size_t>(port.index, guards.size() - 1)];
}

static Guard *getControlGuard(Vertex &source) {
  return isSwitch(source) ? source.guard : getGuard({&source});
}

Port getOrigin(Port port) {
  return port.vertex->origin.vertex ? port.vertex->origin : port;
}

std::optional<int64_t> getKnownScalar(const Graph &graph, Port port) {
  const Node *node = port.vertex->constant;
  const proto::AttrValue *value = node ? findAttr(*node, "value") : nullptr;
  if (!value || !value->tensor().tensor_shape().dim().empty() ||
      !is_contained({proto::DT_BOOL, proto::DT_INT32}, value->tensor().dtype()))
    return std::nullopt;
  auto elements = expectedToOptional(
      convertTensor(graph.getContext(), value->tensor(), node->name()));
  if (!elements)
    return std::nullopt;
  APInt scalar = *elements->value_begin<APInt>();
  return scalar.getBitWidth() == 1 ? scalar.isOne() : scalar.getSExtValue();
}

/// Two Switches test the same thing if their predicates have the same origin.
static void trace(Vertex &vertex) {
  StringRef op = vertex.node->op();
  if (op == "Const")
    vertex.constant = vertex.node;
  if (vertex.inputs.empty())
    return;
  bool passesOn =
      isSwitch(vertex) || op == "Identity" || op == "PlaceholderWithDefault";
  if (passesOn)
    vertex.origin = getOrigin(vertex.inputs.front());
  if (passesOn || vertex.role == Role::Enter)
    vertex.constant = vertex.inputs.front().vertex->constant;
}

namespace {
class GuardAssigner {
public:
  GuardAssigner(const Graph &graph, GuardTree &tree)
      : graph(graph), tree(tree) {}

  Error visit(Frame &frame, Guard *top);

private:
  Error visit(Vertex &vertex, Guard *top);
  Error visitSwitch(Vertex &vertex);
  Error visitMerge(Vertex &vertex);
  Error visitLoop(Vertex &vertex, Guard *top);

  const Graph &graph;
  GuardTree &tree;
};
} // namespace

/// Of the data inputs and then the control inputs; some may be null.
static SmallVector<Guard *> getInputGuards(const Vertex &vertex) {
  SmallVector<Guard *> guards;
  append_range(guards, map_range(vertex.inputs, getGuard));
  for (Vertex *control : vertex.controls)
    guards.push_back(getControlGuard(*control));
  return guards;
}

Error GuardAssigner::visitSwitch(Vertex &vertex) {
  Predicate predicate{getOrigin(vertex.inputs[1])};
  if (vertex.role == Role::SwitchN) {
    const proto::AttrValue *count = findAttr(*vertex.node, "num_outs");
    if (!count || count->i() < 1 || count->i() > maxCases)
      return fail("attribute 'num_outs' must be an integer from 1 to {0}",
                  maxCases);
    predicate.cases = count->i();
  }
  Fork *loop = vertex.frame->fork;
  unsigned branches = predicate.cases ? predicate.cases : 2;
  std::optional<int64_t> known = getKnownScalar(graph, vertex.inputs[1]);
  vertex.outputGuards.resize(branches);
  for (auto [branch, guard] : enumerate(vertex.outputGuards)) {
    if (known)
      guard = branch == selectCase(*known, branches) ? vertex.guard : nullptr;
    else if (loop && loop->predicate == predicate)
      guard = tree.conjoin(loop->branches[branch], vertex.guard);
    else
      guard = tree.narrow(vertex.guard, predicate, branch);
  }
  return Error::success();
}

Error GuardAssigner::visitMerge(Vertex &vertex) {
  SmallVector<Guard *> live = map_to_vector(vertex.inputs, getGuard);
  erase(live, nullptr);
  if (live.empty())
    return Error::success();
  Guard *common = live.front();
  for (Guard *guard : live)
    common = GuardTree::getCommonAncestor(common, guard);
  if (any_of(getInputGuards(vertex), [&](Guard *guard) {
        return guard && guard->phase && guard->phase != common->phase;
      }))
    return fail("merges values from different sides of its loop's condition");

  vertex.guard = common;
  bool isAlwaysLive = GuardTree::cover(live, common);
  vertex.outputGuards = {
      isAlwaysLive ? common
                   : tree.narrow(common, {{&vertex, Port::liveness}}, 1)};
  Fork *fork = live.front()->fork;
  if (isAlwaysLive && fork && fork->parent == common &&
      live.size() == fork->branches.size() &&
      all_of(live, [&](Guard *guard) { return guard->fork == fork; }))
    vertex.joined = fork;
  return Error::success();
}

Error GuardAssigner::visitLoop(Vertex &vertex, Guard *top) {
  vertex.guard = top;
  for (Vertex *enter : vertex.predecessors)
    vertex.guard = tree.conjoin(vertex.guard, enter->guard);
  if (!vertex.guard)
    return Error::success();

  Frame &frame = *vertex.entered;
  frame.fork = tree.addLoop(vertex.guard, {frame.condition});
  Guard *header = frame.fork->parent;
  for (Vertex *enter : vertex.predecessors)
    enter->outputGuards = {header};
  if (Error error = visit(frame, header))
    return error;

  if (frame.condition->guard != header)
    return fail("{0} is dead in some iterations of its loop",
                graph.describe(*frame.condition->node));
  for (auto [merge, first, next] : frame.variables)
    if (Vertex *source = merge->inputs[next].vertex; !source->guard)
      return fail("{0} is always dead, so its loop cannot go on",
                  graph.describe(*source->node));
  return Error::success();
}

Error GuardAssigner::visit(Vertex &vertex, Guard *top) {
  if (vertex.role == Role::Merge && !isVariable(vertex))
    return visitMerge(vertex);

  trace(vertex);
  vertex.guard = top;
  if (vertex.role == Role::ControlTrigger) {
    // It cannot wait for the body of its loop from the header.
    for (Guard *guard : getInputGuards(vertex))
      if (guard && guard->phase)
        vertex.guard = guard->phase;
  } else if (vertex.role != Role::Merge) {
    for (Guard *guard : getInputGuards(vertex))
      vertex.guard = tree.conjoin(vertex.guard, guard);
  }

  Fork *loop = vertex.frame->fork;
  if (vertex.role == Role::NextIteration)
    vertex.guard = tree.conjoin(loop->branches[1], vertex.guard);
  if (!vertex.guard || vertex.role == Role::Enter)
    return Error::success();
  if (isSwitch(vertex))
    return visitSwitch(vertex);
  if (vertex.role == Role::Exit && vertex.guard != loop->branches[0])
    return fail("must be live exactly when its loop's LoopCond is false");
  vertex.outputGuards = {vertex.role == Role::Exit ? top->parent
                                                   : vertex.guard};
  return Error::success();
}

Error GuardAssigner::visit(Frame &frame, Guard *top) {
  for (Vertex *vertex : frame.vertices) {
    if (vertex->role == Role::Loop) {
      if (Error error = visitLoop(*vertex, top))
        return error;
    } else if (Error error = visit(*vertex, top)) {
      return about(graph.describe(*vertex->node), std::move(error));
    }
    if (vertex->guard && vertex->guard->depth > maxNesting)
      return nestsTooDeeply(graph, *vertex->node);
  }
  return Error::success();
}

Error assignGuards(const Graph &graph, Flow &flow) {
  Guard *root = flow.guards.getRoot();
  for (Vertex &vertex : flow.vertices)
    if (vertex.role == Role::Feed)
      vertex.outputGuards = {root};
  return GuardAssigner(graph, flow.guards).visit(flow.frames.front(), root);
}

} // namespace firn::importer
