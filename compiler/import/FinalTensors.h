// Chooses a graph's outputs when the user names none.

#ifndef FIRN_COMPILER_IMPORT_FINALTENSORS_H
#define FIRN_COMPILER_IMPORT_FINALTENSORS_H

#include "compiler/import/Subgraph.h"

#include "llvm/ADT/SetVector.h"

namespace firn::importer {

/// The nodes of a graph that are no part of its model.
struct Upkeep {
  /// Savers and summaries.
  llvm::SetVector<const Node *> saving;
  /// Gradients, and the updates that they lead to.
  llvm::SetVector<const Node *> training;

  bool contains(const Node *node) const {
    return saving.contains(node) || training.contains(node);
  }
};

Upkeep findUpkeep(const Graph &graph);

/// The outputs of the nodes that nothing reads, sorted by name. If some depend
/// on a placeholder or a feed, then only those: the others are initialisers and
/// leftover constants. In a graph with state, upkeep does not count.
std::vector<Fetch> findFinalTensors(const Graph &graph,
                                    llvm::ArrayRef<Feed> feeds);

} // namespace firn::importer

#endif
