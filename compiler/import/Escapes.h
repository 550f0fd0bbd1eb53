// Makes values visible where a graph's edges use them.

#ifndef FIRN_COMPILER_IMPORT_ESCAPES_H
#define FIRN_COMPILER_IMPORT_ESCAPES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/Support/Error.h"

namespace firn::importer {

/// A graph has no scopes, so an op may read a value from an earlier branch or
/// from the condition of its loop. This passes the first kind out as a result,
/// and computes the second kind again, so that every value dominates its uses.
llvm::Error resolveEscapes(mlir::func::FuncOp function);

} // namespace firn::importer

#endif
