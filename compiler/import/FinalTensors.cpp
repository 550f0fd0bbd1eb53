// Finds the nodes at which the flow from a graph's inputs ends.

#include "compiler/import/FinalTensors.h"

#include "compiler/import/Attributes.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace firn::importer {

std::vector<Fetch> findFinalTensors(const Graph &graph, ArrayRef<Feed> feeds) {
  const auto &nodes = graph.getDef().node();
  DenseMap<StringRef, SmallVector<const Node *, 2>> readers;
  SetVector<const Node *> downstream;
  for (const Node &node : nodes) {
    for (const std::string &input : node.input())
      readers[Edge(input).node].push_back(&node);
    if (isPlaceholder(node))
      downstream.insert(&node);
  }
  for (const Feed &feed : feeds)
    downstream.insert(feed.tensor.first);
  for (size_t i = 0; i < downstream.size(); ++i)
    downstream.insert_range(readers.lookup(downstream[i]->name()));

  auto getFinalTensors = [&](auto &&candidates) {
    std::vector<Fetch> fetches;
    for (const Node *node : candidates) {
      if (readers.contains(node->name()) || isPlaceholder(*node))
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
  std::vector<Fetch> fetches = getFinalTensors(downstream);
  return fetches.empty() ? getFinalTensors(make_pointer_range(nodes)) : fetches;
}

} // namespace firn::importer
