// Orders nodes by two depth-first walks from the outputs. The first prunes and
// measures each node's depth. The second takes the deepest input first, so that
// no value is computed and then held while a longer chain runs.

#include "compiler/import/Schedule.h"

#include "compiler/import/Failure.h"

#include "llvm/ADT/DenseSet.h"

using namespace llvm;

namespace firn::importer {

namespace {
using NodeList = SmallVector<const Node *, 2>;

class Scheduler {
public:
  Scheduler(const Graph &graph, ArrayRef<Feed> feeds) : graph(graph) {
    for (const Feed &feed : feeds) {
      fedTensors.insert(feed.tensor);
      fedNodes.insert(feed.tensor.first);
    }
  }

  bool isFed(TensorRef tensor) const { return fedTensors.contains(tensor); }
  /// A feed stands in for its node, so a control edge from it is satisfied.
  bool isFed(const Node *node) const { return fedNodes.contains(node); }

  /// The post-order from `roots`, by the depths of the previous walk if any.
  Expected<std::vector<const Node *>> walk(ArrayRef<const Node *> roots);

private:
  struct Frame {
    const Node *node;
    NodeList inputs;
    size_t next = 0;
  };

  Expected<NodeList> getInputs(const Node &node) const;

  const Graph &graph;
  DenseSet<TensorRef> fedTensors;
  DenseSet<const Node *> fedNodes;
  /// The nodes on the longest path that ends in each node.
  DenseMap<const Node *, int64_t> depths;
};
} // namespace

Expected<NodeList> Scheduler::getInputs(const Node &node) const {
  // Sorts the deepest first, and equals by their position.
  SmallVector<std::tuple<int64_t, size_t, const Node *>> ranked;
  for (const std::string &text : node.input()) {
    Edge edge(text);
    Expected<const Node *> input = graph.find(edge.node);
    if (!input)
      return about(graph.describe(node) + " reads '" + text + "'",
                   input.takeError());
    if (edge.isControl ? isFed(*input) : isFed({*input, edge.index}))
      continue;
    if (isPlaceholder(**input))
      if (Error error = graph.checkOutputIndex({*input, edge.index}, 1))
        return about(graph.describe(node), std::move(error));
    ranked.emplace_back(-depths.lookup(*input), ranked.size(), *input);
  }
  llvm::sort(ranked);
  NodeList inputs;
  for (auto [rank, position, input] : ranked)
    inputs.push_back(input);
  return inputs;
}

Expected<std::vector<const Node *>>
Scheduler::walk(ArrayRef<const Node *> roots) {
  std::vector<const Node *> order;
  DenseMap<const Node *, bool> isFinished;
  std::vector<Frame> stack = {{nullptr, NodeList(roots)}};
  while (true) {
    Frame &top = stack.back();
    if (top.next < top.inputs.size()) {
      const Node *input = top.inputs[top.next++];
      // The edge that closes a loop orders nothing, so its source is a root.
      if (top.node && graph.getRole(*input) == Role::NextIteration) {
        stack.front().inputs.push_back(input);
        continue;
      }
      auto [state, isNew] = isFinished.try_emplace(input, false);
      if (isNew) {
        Expected<NodeList> inputs = getInputs(*input);
        if (!inputs)
          return inputs.takeError();
        stack.push_back({input, std::move(*inputs)});
      } else if (!state->second) {
        return fail("the graph has a cycle: {0} depends on itself, through {1}",
                    graph.describe(*input), graph.describe(*top.node));
      }
      continue;
    }
    if (!top.node)
      return order;

    int64_t depth = 0;
    for (const Node *input : top.inputs)
      depth = std::max(depth, depths.lookup(input));
    depths[top.node] = depth + 1;
    isFinished[top.node] = true;
    order.push_back(top.node);
    stack.pop_back();
  }
}

/// In TensorFlow a take waits for the gradients that its own run applies. So
/// those go first, and of them first the ones that follow the fewest takes.
static NodeList findAppliedGradients(ArrayRef<const Node *> order,
                                     const Graph &graph) {
  auto is = [](const Node *node, StringRef op) {
    return StringRef(node->op()).ends_with(op);
  };
  NodeList applies;
  copy_if(order, std::back_inserter(applies), [&](const Node *node) {
    return is(node, "AccumulatorApplyGradient");
  });
  if (applies.empty())
    return applies;
  DenseMap<const Node *, int64_t> takes;
  for (const Node *node : order) {
    int64_t before = 0;
    for (const std::string &input : node->input())
      before = std::max(before, takes.lookup(graph.lookup(Edge(input).node)));
    takes[node] = before + is(node, "AccumulatorTakeGradient");
  }
  llvm::sort(applies, [&](const Node *a, const Node *b) {
    return std::pair(takes.lookup(a), StringRef(a->name())) <
           std::pair(takes.lookup(b), StringRef(b->name()));
  });
  return applies;
}

Expected<std::vector<const Node *>> schedule(const Graph &graph,
                                             const Subgraph &subgraph) {
  Scheduler scheduler(graph, subgraph.feeds);
  NodeList roots;
  for (const Fetch &fetch : subgraph.fetches) {
    if (isPlaceholder(*fetch.tensor.first))
      if (Error error = graph.checkOutputIndex(fetch.tensor, 1))
        return error;
    if (!scheduler.isFed(fetch.tensor))
      roots.push_back(fetch.tensor.first);
  }
  for (const Node *target : subgraph.targets)
    if (!scheduler.isFed(target))
      roots.push_back(target);

  Expected<std::vector<const Node *>> needed = scheduler.walk(roots);
  if (!needed)
    return needed.takeError();
  NodeList first = findAppliedGradients(*needed, graph);
  append_range(first, roots);
  return scheduler.walk(first);
}

} // namespace firn::importer
