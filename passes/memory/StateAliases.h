// Decides which tensors of a function are the very memory of a variable.

#ifndef FIRN_PASSES_MEMORY_STATEALIASES_H
#define FIRN_PASSES_MEMORY_STATEALIASES_H

#include "passes/memory/Liveness.h"
#include "passes/state/Writes.h"

namespace firn {

/// The reads that no write overtakes, and the launches that update a variable
/// in place. Any other read is copied, and so is any other assigned tensor.
llvm::DenseSet<mlir::Value> findStateAliases(mlir::func::FuncOp function,
                                             const Liveness &liveness,
                                             const CalleeWrites &callees);

} // namespace firn

#endif
