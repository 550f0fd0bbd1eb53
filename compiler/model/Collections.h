// What a MetaGraph says about its nodes: collections, init op and assets.

#ifndef FIRN_COMPILER_MODEL_COLLECTIONS_H
#define FIRN_COMPILER_MODEL_COLLECTIONS_H

#include "compiler/model/Model.h"

namespace firn {

/// Null if there is none.
const proto::Collection::Items *findCollection(const Model &model,
                                               llvm::StringRef name);

/// The names of the nodes or tensors in a collection, variables included.
std::vector<std::string> getCollectedNames(const Model &model,
                                           llvm::StringRef name);

/// Leaves out the items that are no variables.
std::vector<proto::Variable> getCollectedVariables(const Model &model,
                                                   llvm::StringRef name);

/// The node that a SavedModel's loader runs after restoring; empty if none.
std::string getInitOp(const Model &model);

std::vector<proto::Asset> getAssets(const Model &model);

} // namespace firn

#endif
