// How the nodes of a graph name what outlives a call.

#ifndef FIRN_DIALECTS_TF_RESOURCES_H
#define FIRN_DIALECTS_TF_RESOURCES_H

#include "mlir/IR/Operation.h"

#include <string>

namespace firn::tf {

/// Nodes share a resource if they give it one name. `node` names the node,
/// which counts where there is no shared name.
std::string getResourceName(llvm::StringRef container,
                            llvm::StringRef sharedName, llvm::StringRef node);
/// The same for a `tf` op, from its attributes and its location.
std::string getResourceName(mlir::Operation *op);

/// Whether the op gives a ref or a handle to a variable.
bool isVariableNode(llvm::StringRef op);

/// Whether the op's output is its input's very buffer, and so shows later
/// writes to a ref variable.
bool isAlias(llvm::StringRef op);

} // namespace firn::tf

#endif
