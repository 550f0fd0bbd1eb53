// Chooses a graph's outputs when the user names none.

#ifndef FIRN_COMPILER_IMPORT_FINALTENSORS_H
#define FIRN_COMPILER_IMPORT_FINALTENSORS_H

#include "compiler/import/Subgraph.h"

namespace firn::importer {

/// The outputs of the nodes that nothing reads, sorted by name. If some depend
/// on a placeholder or a feed, then only those: the others are initialisers,
/// savers and leftover constants.
std::vector<Fetch> findFinalTensors(const Graph &graph,
                                    llvm::ArrayRef<Feed> feeds);

} // namespace firn::importer

#endif
