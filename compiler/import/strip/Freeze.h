// Turns a graph's variables into constants.

#ifndef FIRN_COMPILER_IMPORT_STRIP_FREEZE_H
#define FIRN_COMPILER_IMPORT_STRIP_FREEZE_H

#include "compiler/import/strip/NodeWriter.h"

namespace firn::importer {

/// `values` go by the names of resources, which nothing may write. A function
/// that is passed a handle is copied into one that takes the value, and the
/// original stays in the library.
llvm::Error freeze(proto::GraphDef &def, const Library &library,
                   const llvm::StringMap<SavedValue> &values);

} // namespace firn::importer

#endif
