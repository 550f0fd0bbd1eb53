// Tells which variables get dense gradients, and which sparse ones.

#ifndef FIRN_COMPILER_IMPORT_INSPECT_GRADIENTKINDS_H
#define FIRN_COMPILER_IMPORT_INSPECT_GRADIENTKINDS_H

#include "compiler/import/load/Inventory.h"

namespace firn::importer {

enum class GradientKind : uint8_t { None, Dense, Sparse };

/// By the variables' names. In a graph that trains, these are the gradients
/// that they get, and in any other those that they would.
llvm::Expected<llvm::StringMap<GradientKind>>
findGradientKinds(const Graph &graph, const Inventory &inventory);

} // namespace firn::importer

#endif
