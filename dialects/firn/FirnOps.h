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

/// The ops of a function or of control flow that are in no map's or update's
/// body, at any depth and in program order. Each precedes the ops inside it.
llvm::SmallVector<mlir::Operation *> getOpsOutsideBodies(mlir::Operation *root);

template <typename OpType>
llvm::SmallVector<OpType> getOpsOutsideBodies(mlir::Operation *root) {
  llvm::SmallVector<OpType> ops;
  for (mlir::Operation *op : getOpsOutsideBodies(root))
    if (auto match = mlir::dyn_cast<OpType>(op))
      ops.push_back(match);
  return ops;
}

/// The map or update that `op` is, or whose body it is in; null if neither.
LoopsOp getNest(mlir::Operation *op);

/// Whether `op` is in the body of a contraction, at any depth.
bool isInContraction(mlir::Operation *op);

/// The tensor that a chain of reshapes is a view of.
mlir::Value skipReshapes(mlir::Value tensor);

/// Whether `op` is a branch, a loop or a call outside any body. Its operands,
/// results and block arguments list each tensor's run-time sizes right after
/// it.
bool isControlFlow(mlir::Operation *op);

/// The run-time sizes that follow a result or a block argument of control flow,
/// or an argument of a called function. Empty for any other tensor.
mlir::ValueRange getCarriedSizes(mlir::Value tensor);

/// The unit attribute that tells a kernel from a function that is called.
inline constexpr llvm::StringLiteral kernelAttribute = "firn.kernel";
bool isKernel(mlir::Operation *op);

/// A kernel consists of one of these, and the other is null.
UpdateOp getKernelUpdate(mlir::func::FuncOp kernel);
StripsOp getKernelStrips(mlir::func::FuncOp kernel);

} // namespace firn

#endif
