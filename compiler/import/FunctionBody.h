// Makes a function's body look like any other graph.

#ifndef FIRN_COMPILER_IMPORT_FUNCTIONBODY_H
#define FIRN_COMPILER_IMPORT_FUNCTIONBODY_H

#include "compiler/import/Routine.h"

namespace firn::importer {

/// `reference` with just the attributes that the function declares, in their
/// order and with their defaults, so that equal instances compare equal.
proto::FunctionRef bindAttributes(const proto::Function &function,
                                  const proto::FunctionRef &reference);

/// Fills in the graph, the pruned subgraph and the types of `routine`, which
/// has only its reference.
llvm::Error readFunctionBody(const Library &library,
                             const proto::Function &function, Routine &routine);

/// The same for a reference to an op, which stands for a function of one node.
llvm::Error wrapOp(const Library &library, llvm::ArrayRef<mlir::Type> inputs,
                   llvm::ArrayRef<mlir::Type> outputs, Routine &routine);

} // namespace firn::importer

#endif
