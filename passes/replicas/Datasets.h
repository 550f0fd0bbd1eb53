// Gives each replica its share of the datasets that iterators read.

#ifndef FIRN_PASSES_REPLICAS_DATASETS_H
#define FIRN_PASSES_REPLICAS_DATASETS_H

#include "passes/replicas/Agreement.h"

namespace firn::replicas {

/// Inlines all calls, and the loops over datasets that write variables. Fails
/// with an error if any other function of a dataset writes one.
mlir::LogicalResult exposeWrites(mlir::func::FuncOp entry,
                                 const mlir::SymbolTable &symbols);

/// The uses by which iterators get their datasets. Left out are those that are
/// made of a replica's own elements.
Uses findIteratedDatasets(const Flow &flow, const Variation &variation,
                          const mlir::SymbolTable &symbols);

/// Marks the random nodes that change the elements, but not their order.
void varyAugmentation(mlir::Value dataset, const mlir::SymbolTable &symbols);

void takeShare(mlir::OpOperand &dataset);

} // namespace firn::replicas

#endif
