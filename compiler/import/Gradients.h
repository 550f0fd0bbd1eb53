// Differentiates functions, for SymbolicGradient.

#ifndef FIRN_COMPILER_IMPORT_GRADIENTS_H
#define FIRN_COMPILER_IMPORT_GRADIENTS_H

#include "compiler/import/Routine.h"

namespace firn::importer {

/// The gradient of a function takes its arguments and then a gradient for each
/// of its results, and returns a gradient for each argument.
class Gradients {
public:
  explicit Gradients(mlir::SymbolTable &symbols) : symbols(symbols) {}

  /// Records what the library registers, which need not be the true gradient.
  void add(mlir::func::FuncOp function, mlir::func::FuncOp gradient) {
    gradients[function] = gradient;
  }

  /// Derives one from the function's body, unless one is known.
  llvm::Expected<mlir::func::FuncOp> get(mlir::func::FuncOp function);

private:
  llvm::Expected<mlir::func::FuncOp> derive(mlir::func::FuncOp function);
  llvm::Expected<llvm::SmallVector<mlir::Value>>
  differentiate(mlir::OpBuilder &builder, mlir::Operation *op,
                mlir::ValueRange upstream);

  mlir::SymbolTable &symbols;
  llvm::DenseMap<mlir::func::FuncOp, mlir::func::FuncOp> gradients;
};

} // namespace firn::importer

#endif
