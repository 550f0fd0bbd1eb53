// Nodes that name functions for later calls, as the ops of tf.data do.

#ifndef FIRN_DIALECTS_TF_CLOSURES_H
#define FIRN_DIALECTS_TF_CLOSURES_H

#include "mlir/IR/Operation.h"

namespace firn::tf {

/// An attribute that names a function, and the inputs that become its last
/// arguments. The op's signature gives those inputs the attribute's name.
struct Closure {
  llvm::StringRef attribute;
  mlir::FlatSymbolRefAttr callee;
  llvm::SmallVector<mlir::OpOperand *> captured;
};

/// None for an op that is not a node of the graph.
llvm::SmallVector<Closure, 1> getClosures(mlir::Operation *op);

/// The argument that an operand becomes in a function that captures it, or
/// null.
mlir::BlockArgument getCapturingArgument(mlir::OpOperand &use,
                                         const mlir::SymbolTable &symbols);

} // namespace firn::tf

#endif
