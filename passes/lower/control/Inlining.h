// Which functions are lowered where they are called.

#ifndef FIRN_PASSES_LOWER_CONTROL_INLINING_H
#define FIRN_PASSES_LOWER_CONTROL_INLINING_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace firn {

/// Those that are small or called once, so that an entry grows by at most a
/// constant factor, and those whose copies cannot be shared.
class Inlining {
public:
  Inlining(mlir::func::FuncOp entry, const mlir::SymbolTable &symbols);

  bool isInlined(mlir::func::FuncOp function) const;
  /// The ops of a function, with those that are inlined into it.
  uint64_t getSize(mlir::func::FuncOp function) const {
    return summaries.at(function).size;
  }

private:
  struct Summary {
    unsigned calls = 0;
    uint64_t size = 0;
    /// Each copy of a seeded random op has a stream of its own.
    bool hasStream = false;
  };

  llvm::SmallVector<mlir::func::FuncOp, 1>
  getCallees(mlir::Operation *op) const;
  void countCalls(mlir::func::FuncOp function);
  void measure(mlir::func::FuncOp function);

  const mlir::SymbolTable &symbols;
  llvm::DenseMap<mlir::Operation *, Summary> summaries;
};

} // namespace firn

#endif
