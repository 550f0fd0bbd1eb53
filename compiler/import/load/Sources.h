// The checkpoints that a model is loaded from, and each resource's place there.

#ifndef FIRN_COMPILER_IMPORT_LOAD_SOURCES_H
#define FIRN_COMPILER_IMPORT_LOAD_SOURCES_H

#include "compiler/import/load/Inventory.h"
#include "compiler/import/load/LoadOptions.h"

namespace firn::importer {

struct Checkpoints {
  /// The one that was asked for, or else a SavedModel's own.
  std::optional<Checkpoint> main;
  std::optional<Checkpoint> warmStart;

  const Checkpoint *getMain() const { return main ? &*main : nullptr; }

  static llvm::Expected<Checkpoints> open(const Model &model,
                                          const LoadOptions &options);
};

/// Saved tensors that exist, but that may not fit.
struct Source {
  Checkpoint checkpoint;
  Restore restore;
};

/// A resource that is not among them has no saved contents.
using Sources = llvm::DenseMap<const Resource *, Source>;

/// The keys of an object-based checkpoint, by the names that their variables
/// had. TensorFlow goes by these where a graph's own keys are missing.
llvm::Expected<llvm::StringMap<std::string>>
getKeysByVariableName(const Checkpoint &checkpoint);

/// What the saver finds in the checkpoint.
llvm::Expected<Sources> findSources(const Inventory &inventory,
                                    const Checkpoint &checkpoint);

/// Says why a resource that the saver restores has no source.
llvm::Error explainNoSource(const Resource &resource,
                            const Checkpoint &checkpoint);

/// Whether the dtype and the shape of a variable's source are its own.
llvm::Error checkFits(const Resource &variable, const Source &source);

/// The value of a variable, or the keys and the values of a table. An error
/// names the resource.
llvm::Expected<llvm::SmallVector<SavedValue, 1>>
readSource(const Resource &resource, const Source &source);

} // namespace firn::importer

#endif
