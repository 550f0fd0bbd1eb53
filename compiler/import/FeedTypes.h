// Works out the dtype and the shape of an entry's inputs.

#ifndef FIRN_COMPILER_IMPORT_FEEDTYPES_H
#define FIRN_COMPILER_IMPORT_FEEDTYPES_H

#include "compiler/import/Subgraph.h"

namespace firn::importer {

/// The type of each feed, in order. The fed nodes need not be supported.
llvm::Expected<llvm::SmallVector<mlir::Type>>
getFeedTypes(const Graph &graph, const Subgraph &subgraph);

} // namespace firn::importer

#endif
