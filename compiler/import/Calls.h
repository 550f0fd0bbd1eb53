// Writes the nodes that name functions as calls, in regions where needed.

#ifndef FIRN_COMPILER_IMPORT_CALLS_H
#define FIRN_COMPILER_IMPORT_CALLS_H

#include "compiler/import/Gradients.h"
#include "compiler/import/Regions.h"

namespace firn::importer {

/// The outputs of a vertex that has callees, whose ops must have been built.
llvm::Expected<Values> buildCalls(mlir::OpBuilder &builder,
                                  mlir::Location location, const Vertex &vertex,
                                  mlir::ValueRange inputs,
                                  Gradients &gradients);

/// Adds a private function without a body, under a symbol that is free.
mlir::func::FuncOp declareFunction(mlir::SymbolTable &symbols,
                                   const llvm::Twine &name,
                                   mlir::FunctionType type);
/// The name that the function was declared with.
llvm::StringRef getFunctionName(mlir::func::FuncOp function);

/// Checks the dtypes of the arguments.
llvm::Expected<Values> createCall(mlir::OpBuilder &builder,
                                  mlir::Location location,
                                  mlir::func::FuncOp callee,
                                  mlir::ValueRange arguments);

} // namespace firn::importer

#endif
