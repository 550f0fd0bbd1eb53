// Chooses, of all that could run when an instance is created, what matters.

#ifndef FIRN_COMPILER_IMPORT_LOAD_INITSTEPS_H
#define FIRN_COMPILER_IMPORT_LOAD_INITSTEPS_H

#include "compiler/import/Subgraph.h"

#include "llvm/ADT/StringSet.h"

namespace firn::importer {

struct InitStep {
  const Node *node;
  /// The resource that it initialises, or empty if that has to be found out.
  std::string resource;
  bool isChosen = false;
};

/// The nodes that `node` groups, at any depth, or else itself.
llvm::Expected<std::vector<const Node *>> ungroup(const Graph &graph,
                                                  const Node &node);

/// Chooses the steps that write a resource in `needed`, and adds to that what
/// they use in turn. The steps run with `feeds`.
llvm::Error chooseSteps(const Graph &graph, llvm::ArrayRef<Feed> feeds,
                        llvm::ArrayRef<InitStep *> steps,
                        llvm::StringSet<> &needed);

} // namespace firn::importer

#endif
