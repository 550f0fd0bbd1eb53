// Locations that name a node of the graph, so that messages can.

#ifndef FIRN_DIALECTS_TF_NODELOCATION_H
#define FIRN_DIALECTS_TF_NODELOCATION_H

#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/Location.h"

#include <string>

namespace firn::tf {

/// Prints as `loc("node"("Op"))`.
mlir::Location getNodeLocation(mlir::MLIRContext *context, llvm::StringRef node,
                               llvm::StringRef op);

/// "node 'name' (Op)" for the first node in `location`; empty if it has none.
std::string describeNode(mlir::Location location);

/// An error that starts with "node 'name' (Op): ", if `location` has a node.
mlir::InFlightDiagnostic emitNodeError(mlir::Location location);

} // namespace firn::tf

#endif
