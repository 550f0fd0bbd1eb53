// Reports the ops that firn cannot compile.

#ifndef FIRN_COMPILER_IMPORT_UNSUPPORTEDOPS_H
#define FIRN_COMPILER_IMPORT_UNSUPPORTEDOPS_H

#include "compiler/import/Subgraph.h"

namespace firn::importer {

/// One error for each op that some subgraph needs and that has no schema.
llvm::Error checkOpsAreSupported(const Graph &graph,
                                 llvm::ArrayRef<Subgraph> subgraphs);

} // namespace firn::importer

#endif
