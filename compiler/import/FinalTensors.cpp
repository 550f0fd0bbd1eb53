// Finds the nodes at which the flow from a graph's inputs ends.

#include "compiler/import/FinalTensors.h"

#include "compiler/import/Attributes.h"
#include "compiler/import/load/Saver.h"
#include "compiler/import/load/Tracer.h"
#include "dialects/tf/Resources.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace firn::importer {

namespace {
using NodeSet = SetVector<const Node *>;

class Readers {
public:
  explicit Readers(const Graph &graph) {
    for (const Node &node : graph.getDef().node())
      for (const std::string &input : node.input())
        readers[Edge(input).node].push_back(&node);
  }

  ArrayRef<const Node *> of(const Node &node) const {
    auto found = readers.find(node.name());
    return found == readers.end() ? ArrayRef<const Node *>() : found->second;
  }
  /// `nodes`, and all that depends on them.
  NodeSet spread(NodeSet nodes) const {
    for (size_t i = 0; i < nodes.size(); ++i)
      nodes.insert_range(of(*nodes[i]));
    return nodes;
  }

private:
  DenseMap<StringRef, SmallVector<const Node *, 2>> readers;
};
} // namespace

static NodeSet select(const Graph &graph,
                      function_ref<bool(const Node &)> isSelected) {
  NodeSet nodes;
  for (const Node &node : graph.getDef().node())
    if (isSelected(node))
      nodes.insert(&node);
  return nodes;
}

static bool savesOrSummarizes(const Node &node) {
  StringRef op = node.op();
  const proto::AttrValue *callee = findAttr(node, "f");
  return isSaverOp(op) || op.contains("Summary") ||
         (callee && StringRef(callee->func().name()).contains("__traced_"));
}

static bool isGradient(const Node &node) {
  return any_of(split(node.name(), '/'), [](StringRef scope) {
    return scope.rtrim("0123456789").rtrim('_') == "gradients" ||
           scope == "gradient_tape";
  });
}

static bool isWrite(const Node *node) {
  return getWrittenInput(node->op()).has_value();
}

static Upkeep findUpkeep(const Graph &graph, const Readers &readers) {
  Upkeep upkeep{readers.spread(select(graph, savesOrSummarizes)),
                readers.spread(select(graph, isGradient))};
  // Gradients that update nothing are what the graph is for.
  if (none_of(upkeep.training, isWrite))
    upkeep.training.clear();
  return upkeep;
}

Upkeep findUpkeep(const Graph &graph) {
  return findUpkeep(graph, Readers(graph));
}

/// Whether the node does no more than show a variable or a table.
static bool showsState(const Graph &graph, const Node &node) {
  StringRef op = node.op();
  if (isResourceNode(op) || op.contains("Initialized"))
    return true;
  const Node *input =
      node.input().empty() ? nullptr : graph.lookup(Edge(node.input(0)).node);
  return input && tf::isVariableNode(input->op()) &&
         (op == "ReadVariableOp" || node.name() == input->name() + "/read");
}

std::vector<Fetch> findFinalTensors(const Graph &graph, ArrayRef<Feed> feeds) {
  Readers readers(graph);
  NodeSet inputs = select(graph, isPlaceholder);
  for (const Feed &feed : feeds)
    inputs.insert(feed.tensor.first);
  NodeSet downstream = readers.spread(std::move(inputs));
  Upkeep upkeep = findUpkeep(graph, readers);

  auto isFinal = [&](const Node *node) {
    return !isPlaceholder(*node) && !upkeep.contains(node) &&
           all_of(readers.of(*node),
                  [&](const Node *reader) { return upkeep.contains(reader); });
  };
  auto getFinalTensors = [&](auto &&candidates, auto &&isWanted) {
    std::vector<Fetch> fetches;
    for (const Node *node : candidates) {
      if (!isFinal(node) || !isWanted(node))
        continue;
      // A node whose outputs are unknown is kept, so that it gets reported.
      auto dtypes = getOutputDTypes(graph, *node);
      unsigned count = dtypes ? dtypes->size() : 1;
      for (unsigned i = 0; i < count; ++i)
        fetches.push_back(
            {node->name() + (count > 1 ? ":" + utostr(i) : ""), {node, i}});
    }
    llvm::sort(fetches, [](const Fetch &a, const Fetch &b) {
      return std::tie(a.tensor.first->name(), a.tensor.second) <
             std::tie(b.tensor.first->name(), b.tensor.second);
    });
    return fetches;
  };

  std::vector<Fetch> fetches =
      getFinalTensors(downstream, std::not_fn(isWrite));
  if (fetches.empty())
    fetches = getFinalTensors(downstream, isWrite);
  if (!fetches.empty())
    return fetches;
  NodeSet variables = readers.spread(select(
      graph, [](const Node &node) { return isResourceNode(node.op()); }));
  // Upkeep reads constants of its own, such as a saver's keys.
  return getFinalTensors(
      make_pointer_range(graph.getDef().node()), [&](const Node *node) {
        return !isAssignment(node->op()) && !showsState(graph, *node) &&
               (readers.of(*node).empty() ||
                (variables.contains(node) && !tf::isAlias(node->op())));
      });
}

} // namespace firn::importer
