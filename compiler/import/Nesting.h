// Arranges the live vertices of a flow as nested sequences.

#ifndef FIRN_COMPILER_IMPORT_NESTING_H
#define FIRN_COMPILER_IMPORT_NESTING_H

#include "compiler/import/Flow.h"

namespace firn::importer {

struct Step;
using Steps = std::vector<Step>;

/// A vertex, or else a test of a fork's predicate.
struct Step {
  Vertex *vertex = nullptr;
  Fork *fork = nullptr;
  /// The Merges that take their value straight from the branches.
  std::vector<Vertex *> merges;
  /// One for each branch. A loop has its way out, its body and its header.
  std::vector<Steps> parts;
};

/// Each vertex comes after its predecessors, inside the branches that its guard
/// names. A fork is tested more than once where a value leaves it and comes
/// back, as in the gradient of a conditional, so a value need not dominate its
/// uses. Without forks, the frames' order is kept.
llvm::Expected<Steps> nest(const Graph &graph, Flow &flow);

} // namespace firn::importer

#endif
