// The layout of a module: entries are its public functions. The private ones
// are kernels, or functions that entries call.

#ifndef FIRN_DIALECTS_FIRN_MODULE_H
#define FIRN_DIALECTS_FIRN_MODULE_H

#include "dialects/firn/FirnOps.h"

#include "mlir/IR/BuiltinOps.h"

namespace firn {

/// On an entry's arguments and results: the name that the user knows it by.
constexpr llvm::StringLiteral tensorNameAttr = "firn.name";

inline llvm::SmallVector<mlir::func::FuncOp> getEntries(mlir::ModuleOp module) {
  return llvm::filter_to_vector(module.getOps<mlir::func::FuncOp>(),
                                [](auto entry) { return entry.isPublic(); });
}

inline llvm::SmallVector<mlir::func::FuncOp> getKernels(mlir::ModuleOp module) {
  return llvm::filter_to_vector(module.getOps<mlir::func::FuncOp>(),
                                [](auto kernel) { return isKernel(kernel); });
}

/// The entries and the functions that they call.
inline llvm::SmallVector<mlir::func::FuncOp>
getFunctions(mlir::ModuleOp module) {
  return llvm::filter_to_vector(
      module.getOps<mlir::func::FuncOp>(),
      [](auto function) { return !isKernel(function); });
}

} // namespace firn

#endif
