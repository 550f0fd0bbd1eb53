// Sorts nodes into frames as TensorFlow's executor does: a node runs in the
// frame of its inputs, which only Enter and Exit change.

#include "compiler/import/Flow.h"

#include "compiler/import/Failure.h"

using namespace llvm;

namespace firn::importer {

Error nestsTooDeeply(const Graph &graph, const Node &node) {
  return fail(
      "{0}: branches, loops and calls nest too deeply: the limit is {1} "
      "levels",
      graph.describe(node), maxNesting);
}

static bool isBackEdge(Port port) {
  return port.vertex->role == Role::NextIteration;
}

bool isVariable(const Vertex &vertex) {
  return vertex.role == Role::Merge && any_of(vertex.inputs, isBackEdge);
}

static Frame *getOutputFrame(const Vertex &vertex) {
  if (vertex.role == Role::Enter)
    return vertex.entered;
  return vertex.role == Role::Exit ? vertex.frame->parent : vertex.frame;
}

/// Such an Enter gives a value to the first iteration only.
static bool startsVariable(const Vertex &vertex) {
  if (vertex.role != Role::Enter)
    return false;
  const proto::AttrValue *isConstant = findAttr(*vertex.node, "is_constant");
  return !isConstant || !isConstant->b();
}

namespace {
class FlowBuilder {
public:
  FlowBuilder(const Graph &graph, Flow &flow) : graph(graph), flow(flow) {}

  Error build(const Subgraph &subgraph);

private:
  Vertex &addVertex(const Node *node, Role role) {
    return flow.vertices.emplace_back(Vertex{node, role, &flow.frames.front()});
  }

  Port getPort(TensorRef tensor);
  Error connect(Vertex &vertex);
  Error follow(Vertex &vertex);
  Error place(Vertex &vertex);
  Error enter(Vertex &vertex);
  Error addVariable(Vertex &merge);
  Error sort(Frame &frame);

  const Graph &graph;
  Flow &flow;
  DenseMap<const Node *, Vertex *> vertices;
  DenseMap<TensorRef, Vertex *> feeds;
  DenseSet<const Node *> fedNodes;
  DenseMap<std::pair<Frame *, StringRef>, Frame *> framesByName;
};
} // namespace

Port FlowBuilder::getPort(TensorRef tensor) {
  if (Vertex *feed = feeds.lookup(tensor))
    return {feed};
  Vertex *&vertex = vertices[tensor.first];
  // A placeholder that lacks its feed is reported elsewhere.
  if (!vertex)
    vertex = &addVertex(tensor.first, Role::Feed);
  vertex->isIndexRead |= tensor.second == 1;
  return {vertex, tensor.second};
}

Error FlowBuilder::connect(Vertex &vertex) {
  for (const std::string &text : vertex.node->input()) {
    Edge edge(text);
    const Node *source = graph.lookup(edge.node);
    if (!edge.isControl)
      vertex.inputs.push_back(getPort({source, edge.index}));
    else if (!fedNodes.contains(source))
      vertex.controls.push_back(getPort({source, 0}).vertex);
  }
  size_t count = vertex.inputs.size();
  if (is_contained({Role::Switch, Role::SwitchN}, vertex.role) && count != 2)
    return fail("takes 2 inputs, but has {0}", count);
  if (count == 0 &&
      is_contained({Role::Merge, Role::Enter, Role::Exit, Role::NextIteration,
                    Role::LoopCond, Role::If, Role::Case},
                   vertex.role))
    return fail("has no input");
  return Error::success();
}

/// Takes the frame and the predecessors from the inputs.
Error FlowBuilder::follow(Vertex &vertex) {
  bool isMerge = isVariable(vertex);
  SmallVector<Vertex *> sources;
  for (Port input : vertex.inputs)
    if (!isMerge || !isBackEdge(input))
      sources.push_back(input.vertex);
  append_range(sources, vertex.controls);

  for (Vertex *source : sources) {
    if (source->role == Role::NextIteration ||
        (startsVariable(*source) && !isMerge))
      return fail("reads {0}, which only a Merge of one Enter and one "
                  "NextIteration may do",
                  graph.describe(*source->node));
    vertex.frame = getOutputFrame(*source);
    if (vertex.frame != getOutputFrame(*sources.front()))
      return fail("its inputs {0} and {1} are not in the same loop\na value "
                  "goes into a loop by Enter and out of it by Exit, and cannot "
                  "be fed inside it",
                  graph.describe(*sources.front()->node),
                  graph.describe(*source->node));
    if (source->role == Role::Exit)
      vertex.predecessors.push_back(source->frame->loop);
    else if (source->role != Role::Enter && source->role != Role::Feed)
      vertex.predecessors.push_back(source);
  }
  return Error::success();
}

Error FlowBuilder::enter(Vertex &vertex) {
  const proto::AttrValue *name = findAttr(*vertex.node, "frame_name");
  if (!name)
    return fail("attribute 'frame_name' is missing");
  Frame *&frame = framesByName[{vertex.frame, name->s()}];
  if (!frame) {
    frame = &flow.frames.emplace_back(
        Frame{.parent = vertex.frame, .depth = vertex.frame->depth + 1});
    frame->loop = &addVertex(vertex.node, Role::Loop);
    frame->loop->frame = vertex.frame;
    frame->loop->entered = frame;
    vertex.frame->vertices.push_back(frame->loop);
  }
  vertex.entered = frame;
  frame->loop->predecessors.push_back(&vertex);
  return Error::success();
}

Error FlowBuilder::place(Vertex &vertex) {
  if (Error error = follow(vertex))
    return error;
  Frame &frame = *vertex.frame;
  frame.vertices.push_back(&vertex);
  if (vertex.role == Role::Enter)
    return enter(vertex);
  if (!frame.parent &&
      is_contained({Role::Exit, Role::NextIteration}, vertex.role))
    return fail("is not inside a loop: no Enter leads to it");
  if (vertex.role == Role::LoopCond && frame.parent) {
    if (frame.condition)
      return fail("its loop already has {0}",
                  graph.describe(*frame.condition->node));
    frame.condition = &vertex;
  }
  return Error::success();
}

Error FlowBuilder::addVariable(Vertex &merge) {
  unsigned next = isBackEdge(merge.inputs.front()) ? 0 : 1, first = 1 - next;
  if (merge.inputs.size() != 2 ||
      !startsVariable(*merge.inputs[first].vertex) ||
      merge.inputs[next].vertex->frame != merge.frame)
    return fail("must merge one Enter and one NextIteration of the same loop");
  merge.frame->variables.push_back({&merge, first, next});
  return Error::success();
}

/// Moves vertices forward only as far as the inner loops demand.
Error FlowBuilder::sort(Frame &frame) {
  enum : unsigned { Unseen = ~0U, Open = ~1U };
  std::vector<Vertex *> unsorted = std::exchange(frame.vertices, {});
  for (Vertex *vertex : unsorted)
    vertex->position = Unseen;

  SmallVector<std::pair<Vertex *, ArrayRef<Vertex *>>> stack = {
      {nullptr, unsorted}};
  while (true) {
    auto &[vertex, waiting] = stack.back();
    if (!waiting.empty()) {
      Vertex *next = waiting.consume_front();
      if (next->position == Open)
        return fail("the graph has a cycle: a loop needs its own result, "
                    "through {0}",
                    graph.describe(*vertex->node));
      if (next->position == Unseen) {
        next->position = Open;
        stack.emplace_back(next, next->predecessors);
      }
      continue;
    }
    if (!vertex)
      return Error::success();
    vertex->position = frame.vertices.size();
    frame.vertices.push_back(vertex);
    stack.pop_back();
  }
}

Error FlowBuilder::build(const Subgraph &subgraph) {
  for (const Feed &feed : subgraph.feeds) {
    flow.feeds.push_back(&addVertex(feed.tensor.first, Role::Feed));
    feeds[feed.tensor] = flow.feeds.back();
    fedNodes.insert(feed.tensor.first);
  }
  for (const Node *node : subgraph.nodes)
    vertices[node] = &addVertex(node, graph.getRole(*node));

  for (const Node *node : subgraph.nodes) {
    Vertex &vertex = *vertices[node];
    if (Error error = connect(vertex))
      return about(graph.describe(*node), std::move(error));
    if (Error error = place(vertex))
      return about(graph.describe(*node), std::move(error));
    if (vertex.frame->depth > maxNesting)
      return nestsTooDeeply(graph, *node);
  }
  for (Vertex &vertex : flow.vertices)
    if (isVariable(vertex))
      if (Error error = addVariable(vertex))
        return about(graph.describe(*vertex.node), std::move(error));

  for (const Fetch &fetch : subgraph.fetches) {
    const Vertex &vertex =
        *flow.fetches.emplace_back(getPort(fetch.tensor)).vertex;
    if (getOutputFrame(vertex)->parent)
      return fail("output '{0}' lies inside a loop\nfetch the loop's Exit "
                  "instead",
                  fetch.name);
  }
  for (Frame &frame : flow.frames) {
    if (frame.parent && !frame.condition)
      return fail("{0} starts a loop that has no LoopCond",
                  graph.describe(*frame.loop->node));
    if (Error error = sort(frame))
      return error;
  }
  return Error::success();
}

Error buildFlow(const Graph &graph, const Subgraph &subgraph, Flow &flow) {
  return FlowBuilder(graph, flow).build(subgraph);
}

} // namespace firn::importer
