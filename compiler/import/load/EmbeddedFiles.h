// Reads the assets and vocabulary files that a program's nodes name.

#ifndef FIRN_COMPILER_IMPORT_LOAD_EMBEDDEDFILES_H
#define FIRN_COMPILER_IMPORT_LOAD_EMBEDDEDFILES_H

#include "compiler/import/BodyBuilder.h"
#include "compiler/import/Program.h"
#include "compiler/import/load/Tracer.h"

#include "llvm/ADT/MapVector.h"

namespace firn::importer {

/// The paths of a SavedModel's assets within its folder, by their nodes.
using AssetPaths = llvm::MapVector<const Node *, std::string>;
AssetPaths getAssetPaths(const Model &model, const Graph &graph);

/// The only places that a model can make the compiler read.
class FileFolders {
public:
  /// Empty paths and those that do not exist are left out.
  explicit FileFolders(llvm::ArrayRef<std::string> paths);

  /// The real path of a regular file inside the folders. `path` counts from
  /// each of them, and then from the working directory.
  std::optional<std::string> find(llvm::StringRef path) const;

private:
  std::vector<std::string> folders;
};

/// Gives each node that reads such a file the attribute `contents`.
llvm::Error embedFiles(const Program &program, Tracer &tracer,
                       const AssetPaths &assets, const FileFolders &folders,
                       AttributeCache &attributes);

/// The paths of a dataset are values, so it may open any asset. This gives each
/// node that streams files the attribute `assets`: paths and contents in turn.
llvm::Error embedAssetsInDatasets(mlir::Operation *module,
                                  const AssetPaths &assets,
                                  const FileFolders &folders);

} // namespace firn::importer

#endif
