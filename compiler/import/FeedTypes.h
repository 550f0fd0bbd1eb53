// Works out the dtype and the shape of an entry's inputs.

#ifndef FIRN_COMPILER_IMPORT_FEEDTYPES_H
#define FIRN_COMPILER_IMPORT_FEEDTYPES_H

#include "compiler/import/Subgraph.h"

namespace firn::importer {

/// The type of each feed, in order. The fed nodes need not be supported.
llvm::Expected<llvm::SmallVector<mlir::Type>>
getFeedTypes(const Graph &graph, const Subgraph &subgraph);

/// The type of one feed of `subgraph`, or of any tensor. It may be unranked.
llvm::Expected<mlir::TensorType>
getKnownType(const Graph &graph, const Subgraph &subgraph, const Feed &feed);

} // namespace firn::importer

#endif
