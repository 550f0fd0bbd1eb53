// The ops of the `tf` dialect that hold regions or name functions.

#ifndef FIRN_DIALECTS_TF_CONTROLFLOWOPS_H
#define FIRN_DIALECTS_TF_CONTROLFLOWOPS_H

#include "dialects/tf/TFDialect.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace firn::tf {
/// Tensors of the same dtypes, and of unknown rank.
llvm::SmallVector<mlir::Type> getUnrankedTypes(mlir::TypeRange types);
} // namespace firn::tf

#define GET_OP_CLASSES
#include "dialects/tf/ControlFlowOps.h.inc"

#endif
