// Brings the body of a loop over a dataset into the graph that holds the loop.

#ifndef FIRN_PASSES_REPLICAS_DATASETLOOPS_H
#define FIRN_PASSES_REPLICAS_DATASETLOOPS_H

#include "mlir/IR/SymbolTable.h"

namespace firn::replicas {

/// Replaces `nodes`, which are a ReduceDataset or what `tf::findLoopFrom` has
/// found, by a `tf.while` over an iterator. Returns false, and leaves them, if
/// the dtypes of their functions do not fit together.
bool iterateInstead(llvm::ArrayRef<mlir::Operation *> nodes,
                    const mlir::SymbolTable &symbols);

} // namespace firn::replicas

#endif
