// Where a function may write each variable.

#ifndef FIRN_PASSES_STATE_WRITES_H
#define FIRN_PASSES_STATE_WRITES_H

#include "dialects/firn/StateOps.h"

#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/SetVector.h"

namespace firn {

/// What calls write. A function of the runtime may run any callback.
class CalleeWrites {
public:
  explicit CalleeWrites(mlir::ModuleOp module);

  /// The variables that `op` may write, other than in its regions.
  llvm::SmallVector<mlir::StringAttr, 1> get(mlir::Operation *op) const;

private:
  llvm::DenseMap<mlir::StringAttr, llvm::SetVector<mlir::StringAttr>> functions;
  llvm::SetVector<mlir::StringAttr> callbacks;
};

/// Visits each function, unless the module has no variables.
void forEachFunctionWithState(
    mlir::ModuleOp module,
    llvm::function_ref<void(mlir::func::FuncOp, const CalleeWrites &)> visit);

/// Holds for as long as no write is added or moved.
class Writes {
public:
  /// `getWriter` may name an earlier op as the one at which a write happens.
  Writes(mlir::func::FuncOp function, const CalleeWrites &callees,
         llvm::function_ref<mlir::Operation *(mlir::Operation *)> getWriter =
             nullptr);

  /// Whether the variable may be written after `first`, and before `last` has
  /// started. They are ops of one block.
  bool areBetween(mlir::StringAttr variable, mlir::Operation *first,
                  mlir::Operation *last) const {
    return areIn(variable, spans.at(first).end, spans.at(last).begin);
  }
  bool areInside(mlir::StringAttr variable, mlir::Operation *op) const {
    return areIn(variable, spans.at(op).begin, spans.at(op).end);
  }

private:
  /// The positions, in program order, of an op and of those inside it.
  struct Span {
    unsigned begin, end;
  };

  bool areIn(mlir::StringAttr variable, unsigned begin, unsigned end) const;

  llvm::DenseMap<mlir::Operation *, Span> spans;
  llvm::DenseMap<mlir::StringAttr, llvm::SmallVector<unsigned, 1>> positions;
};

} // namespace firn

#endif
