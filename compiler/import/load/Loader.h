// Does for a new instance what TensorFlow's loader does for a session.

#ifndef FIRN_COMPILER_IMPORT_LOAD_LOADER_H
#define FIRN_COMPILER_IMPORT_LOAD_LOADER_H

#include "compiler/import/load/EmbeddedFiles.h"
#include "compiler/import/load/InitSteps.h"
#include "compiler/import/load/Sources.h"

#include "mlir/IR/SymbolTable.h"

namespace firn::importer {

/// Saved values become those of the module's variables. All else that has to
/// run becomes its initialiser, pruned to the resources that the entries use.
class Loader {
public:
  Loader(const Model &model, const Graph &graph, const LoadOptions &options,
         Checkpoints checkpoints)
      : model(model), graph(graph), options(options),
        checkpoints(std::move(checkpoints)),
        assets(getAssetPaths(model, graph)) {}

  /// Follows the saver on first use, so that a model without state never does.
  llvm::Expected<const Inventory &> getInventory();
  bool hasSavedValue(const Resource &resource) const {
    return sources.contains(&resource);
  }
  const Checkpoints &getCheckpoints() const { return checkpoints; }

  /// Has the tables initialised, whatever the kind of the model.
  void initializeTables() { initializesTables = true; }

  /// Adds the parts of the initialiser to a program that has all its entries,
  /// and reads the values and the files that it needs.
  llvm::Error plan(Program &program, AttributeCache &attributes);
  /// Declares the variables and the initialiser, once the program is built.
  llvm::Error build(mlir::SymbolTable &symbols);

private:
  /// Variables get their first values before anything can read them.
  enum Phase : uint8_t { Variables, Rest, PhaseCount };
  using Phases = std::array<std::vector<InitStep>, PhaseCount>;

  llvm::Error findSavedValues();
  llvm::Expected<Phases> listSteps(const Program &program);
  llvm::Error addInitializer(Program &program, const Usage &usage);
  llvm::Error addTableHandles(Program &program);
  llvm::Error checkIsRestored(const Resource &resource, const Usage &usage);
  llvm::Error readValues(const Usage &usage);
  FileFolders getFolders() const;
  llvm::Error buildInitializer(mlir::SymbolTable &symbols);

  const Model &model;
  const Graph &graph;
  const LoadOptions &options;
  Checkpoints checkpoints;
  AssetPaths assets;
  bool initializesTables = false;

  std::optional<Inventory> inventory;
  Sources sources;
  /// Whether an entry changes what the saver saves, so that a checkpoint of an
  /// instance has to hold all the rest too.
  bool isSaving = false;
  /// The resources that the entries or the initialiser use.
  llvm::StringSet<> needed;
  llvm::StringSet<> initialized;
  std::vector<const Resource *> restoredTables;
  /// Returns the handles of those. Null if there are none.
  const Routine *tableHandles = nullptr;
  /// One for each phase that has steps. They take the paths of the assets.
  std::vector<const Routine *> parts;
  llvm::DenseMap<const Resource *, llvm::SmallVector<SavedValue, 1>> values;
};

} // namespace firn::importer

#endif
