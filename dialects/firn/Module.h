// The layout of a module: entries are its public functions, and kernels its
// private ones.

#ifndef FIRN_DIALECTS_FIRN_MODULE_H
#define FIRN_DIALECTS_FIRN_MODULE_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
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
                                [](auto kernel) { return kernel.isPrivate(); });
}

} // namespace firn

#endif
