// AutoGraph writes a loop over a dataset as a scan that holds the body, perhaps
// a `take_while`, and a reduction that keeps the scan's last state.

#ifndef FIRN_DIALECTS_TF_DATASETLOOPS_H
#define FIRN_DIALECTS_TF_DATASETLOOPS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace firn::tf {

/// The nodes from `scan` to the ReduceDataset that alone reads its elements, or
/// none.
llvm::SmallVector<mlir::Operation *, 3> findLoopFrom(mlir::Operation *scan);

/// Whether `reducer` only keeps the latest `count` values of the state of
/// `scanner`. A loop that carried them twice would copy every list in each
/// step.
bool keepsScanState(mlir::func::FuncOp scanner, mlir::func::FuncOp reducer,
                    size_t count);

} // namespace firn::tf

#endif
