// The gradients of single ops.

#ifndef FIRN_COMPILER_IMPORT_GRADIENTRULES_H
#define FIRN_COMPILER_IMPORT_GRADIENTRULES_H

#include "compiler/import/Regions.h"

namespace firn::importer {

/// Whether no gradient flows from the op's outputs to its inputs.
bool stopsGradient(llvm::StringRef op);

/// Given a gradient for each result of `op`, returns those of its first
/// operands, with null for zero. The rest are zero.
llvm::Expected<Values> applyGradientRule(mlir::OpBuilder &builder,
                                         mlir::Operation *op,
                                         mlir::ValueRange upstream);

} // namespace firn::importer

#endif
