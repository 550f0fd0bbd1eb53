// Learns from a graph's saver which key of a checkpoint feeds which resource.

#ifndef FIRN_COMPILER_IMPORT_LOAD_SAVER_H
#define FIRN_COMPILER_IMPORT_LOAD_SAVER_H

#include "compiler/checkpoint/Checkpoint.h"
#include "compiler/import/Graph.h"

#include "llvm/ADT/StringMap.h"

namespace firn::importer {

struct SavedPart {
  std::string key;
  /// As a saver's `shape_and_slices`; empty for the whole tensor.
  std::string slice;

  /// Whether the key is a path through Python objects, and not a name.
  bool isObjectBased() const {
    return llvm::StringRef(key).contains("/.ATTRIBUTES/");
  }
};

/// How one resource gets its contents.
struct Restore {
  /// A variable's value, or a table's keys and values.
  llvm::SmallVector<SavedPart, 1> parts;
  /// Whether the saved tensor may have any shape with as many elements.
  bool isReshaped = false;
  /// If the saver does more than pass saved tensors on, the node that does.
  std::string obstacle;
};

/// By the resource's name.
using Restores = llvm::StringMap<Restore>;

/// Whether the op reads, writes or names the files of a checkpoint.
bool isSaverOp(llvm::StringRef op);

/// Follows the model's `saver_def`. Without one it takes, of the savers among
/// the nodes, one that fits `checkpoint` if possible and restores the most.
/// None if the graph has no saver.
llvm::Expected<std::optional<Restores>>
followSaver(const Model &model, const Graph &graph,
            const Checkpoint *checkpoint);

} // namespace firn::importer

#endif
