// Gives a pruned graph a saver for what is left of its state.

#ifndef FIRN_COMPILER_IMPORT_STRIP_NEWSAVER_H
#define FIRN_COMPILER_IMPORT_STRIP_NEWSAVER_H

#include "compiler/import/load/Inventory.h"
#include "compiler/import/strip/NodeWriter.h"

namespace firn::importer {

/// Adds the nodes of a plain saver that uses the resources' keys and slices,
/// and points `saver` at them. Returns a description of each variable, for the
/// collections of a model that has none.
std::vector<proto::Variable>
addSaver(Nodes &nodes, llvm::ArrayRef<const Resource *> resources,
         proto::Saver &saver);

} // namespace firn::importer

#endif
