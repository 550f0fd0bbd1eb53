// Writes subgraphs as functions of `tf` ops.

#ifndef FIRN_COMPILER_IMPORT_FUNCTIONBUILDER_H
#define FIRN_COMPILER_IMPORT_FUNCTIONBUILDER_H

#include "compiler/import/Subgraph.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace firn::importer {

class FunctionBuilder {
public:
  FunctionBuilder(const Graph &graph, mlir::ModuleOp module)
      : graph(graph), module(module), builder(module.getContext()) {}

  /// Appends a function to the module. Every op must be supported.
  llvm::Error build(const Subgraph &subgraph, mlir::TypeRange feedTypes);

private:
  llvm::Error addNode(const Node &node);
  llvm::Expected<mlir::Value> getValue(TensorRef tensor) const;

  const Graph &graph;
  mlir::ModuleOp module;
  mlir::OpBuilder builder;
  /// Kept between functions, so that they share their weights.
  llvm::DenseMap<const Node *, mlir::DictionaryAttr> attributes;
  /// Of the current function.
  llvm::DenseMap<TensorRef, mlir::Value> arguments;
  llvm::DenseMap<const Node *, mlir::Operation *> ops;
};

} // namespace firn::importer

#endif
