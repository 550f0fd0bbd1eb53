// Prunes a model to its entries, and may freeze it, for TensorFlow to load.

#ifndef FIRN_COMPILER_IMPORT_STRIP_STRIP_H
#define FIRN_COMPILER_IMPORT_STRIP_STRIP_H

#include "compiler/checkpoint/Checkpoint.h"
#include "compiler/import/Entry.h"
#include "compiler/import/load/LoadOptions.h"
#include "compiler/model/Model.h"

#include "mlir/IR/MLIRContext.h"

#include <map>

namespace firn {

struct StripRequest {
  /// With none, the model's own entries are kept.
  std::vector<Entry> entries;
  LoadOptions load;
  bool freeze = false;
  /// What the result is to be written as.
  ModelKind kind = ModelKind::GraphDef;
};

struct StrippedModel {
  /// With its graph.
  proto::MetaGraph meta;
  /// For a SavedModel: its checkpoint, by key.
  std::map<std::string, SavedValue> tensors;
  /// For a SavedModel: the file of each asset, by its path in the folder.
  std::map<std::string, std::string> assets;
};

/// Nodes keep their names, and the saver its keys, so a pruned graph loads the
/// checkpoints of the whole one.
llvm::Expected<StrippedModel> stripModel(const Model &model,
                                         const StripRequest &request,
                                         mlir::MLIRContext &context);

} // namespace firn

#endif
