// What refers to a graph's nodes from outside it, and how it follows a pruning.

#ifndef FIRN_COMPILER_IMPORT_STRIP_REFERENCES_H
#define FIRN_COMPILER_IMPORT_STRIP_REFERENCES_H

#include "compiler/import/Graph.h"

namespace firn::importer {

/// Whether the node of this name, or of this tensor, is kept.
using IsKept = llvm::function_ref<bool(llvm::StringRef)>;

/// The nodes without which TensorFlow cannot import the items of collections
/// that are kept: a variable's initialiser, a queue's runner, a loop's pivots.
/// A variable counts only if `isState` holds for it.
std::vector<std::string> getCompanions(const Model &model, IsKept isKept,
                                       IsKept isState);

/// Drops from `meta` the items of collections and the assets that are gone.
void pruneReferences(proto::MetaGraph &meta, IsKept isKept, IsKept isState);

/// Drops colocations with nodes that are gone, and functions that nothing
/// names.
void pruneReferences(proto::GraphDef &def);

/// Whether all of the port's tensors are kept.
bool isWhole(const proto::TensorInfo &port, IsKept isKept);

} // namespace firn::importer

#endif
