// Prunes a graph to what an entry needs, and orders what is left.

#ifndef FIRN_COMPILER_IMPORT_SCHEDULE_H
#define FIRN_COMPILER_IMPORT_SCHEDULE_H

#include "compiler/import/Subgraph.h"

namespace firn::importer {

/// The nodes between the feeds and the fetches and targets, each after its data
/// and control inputs, bar a NextIteration. The order of the nodes in the file
/// has no effect. Unfed placeholders are among the result.
llvm::Expected<std::vector<const Node *>> schedule(const Graph &graph,
                                                   const Subgraph &subgraph);

} // namespace firn::importer

#endif
