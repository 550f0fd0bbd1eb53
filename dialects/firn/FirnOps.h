// The core dialect's ops.

#ifndef FIRN_DIALECTS_FIRN_FIRNOPS_H
#define FIRN_DIALECTS_FIRN_FIRNOPS_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace firn {

/// The type in which scalar code holds a dtype, or the elements of a tensor.
mlir::Type getScalarType(mlir::Type type);

/// The bytes that an element takes in memory; a bool takes one.
int64_t getElementBytes(mlir::Type type);

mlir::LogicalResult verifyLoops(mlir::Operation *op);

/// The letters of a `firn.contract`'s operands and result.
struct Equation {
  explicit Equation(llvm::StringRef text);
  llvm::StringRef lhs, rhs, result;
};

} // namespace firn

#include "dialects/firn/FirnDialect.h.inc"
#include "dialects/firn/FirnInterfaces.h.inc"
#define GET_OP_CLASSES
#include "dialects/firn/FirnOps.h.inc"

namespace firn {

/// Whether `op` is, or holds, an op of the given type.
template <typename... OpTypes> bool holds(mlir::Operation *op) {
  return op
      ->walk([](mlir::Operation *inner) {
        return mlir::isa<OpTypes...>(inner) ? mlir::WalkResult::interrupt()
                                            : mlir::WalkResult::advance();
      })
      .wasInterrupted();
}

/// The map or update that `op` is, or whose body it is in; null if neither.
LoopsOp getNest(mlir::Operation *op);

/// The tensor that a chain of reshapes is a view of.
mlir::Value skipReshapes(mlir::Value tensor);

/// The update that a kernel consists of.
UpdateOp getKernelUpdate(mlir::func::FuncOp kernel);

} // namespace firn

#endif
