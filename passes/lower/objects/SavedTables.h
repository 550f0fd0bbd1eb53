// Tells the stages after lowering how the runtime knows each saved table.

#ifndef FIRN_PASSES_LOWER_OBJECTS_SAVEDTABLES_H
#define FIRN_PASSES_LOWER_OBJECTS_SAVEDTABLES_H

#include "mlir/IR/BuiltinOps.h"

namespace firn {

/// Once all entries are lowered: gives each of the module's saved tables its
/// `image`, and drops those that only code which can never run has named.
void describeSavedTables(mlir::ModuleOp module);

} // namespace firn

#endif
