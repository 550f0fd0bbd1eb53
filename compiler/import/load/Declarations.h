// Writes a model's resources and their saved values into a module.

#ifndef FIRN_COMPILER_IMPORT_LOAD_DECLARATIONS_H
#define FIRN_COMPILER_IMPORT_LOAD_DECLARATIONS_H

#include "compiler/import/load/Inventory.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/SymbolTable.h"

namespace firn::importer {

class Declarations {
public:
  Declarations(const Graph &graph, mlir::SymbolTable &symbols, bool swappable);

  /// `values` are as readSource gives them, or empty.
  llvm::Error add(const Resource &resource, llvm::ArrayRef<SavedValue> values,
                  bool isUsed);
  /// A tensor that only passes from one checkpoint to the next.
  llvm::Error addUnused(llvm::StringRef key, const SavedValue &value);
  /// `isSaving` says that all that the saver saves has been added.
  void finish(bool isSaving);

private:
  llvm::Error addVariable(const Resource &variable, const SavedValue *value);

  const Graph &graph;
  mlir::SymbolTable &symbols;
  bool swappable;
  mlir::OpBuilder builder;
  llvm::SmallVector<mlir::Attribute> savedTables;
};

/// Writes the ops that give a table its saved keys and values.
llvm::Error restoreTable(mlir::OpBuilder &builder, const Graph &graph,
                         const Resource &table, mlir::Value handle,
                         llvm::ArrayRef<SavedValue> values);

} // namespace firn::importer

#endif
