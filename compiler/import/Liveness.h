// Works out when each tensor of a flow is live.

#ifndef FIRN_COMPILER_IMPORT_LIVENESS_H
#define FIRN_COMPILER_IMPORT_LIVENESS_H

#include "compiler/import/Flow.h"

namespace firn::importer {

/// Gives every vertex its guard. Those of a branch that a constant predicate
/// rules out keep a null one.
llvm::Error assignGuards(const Graph &graph, Flow &flow);

/// Null for a tensor that is always dead.
Guard *getGuard(Port port);

/// The tensor of the same frame that this one only passes on, or else itself.
Port getOrigin(Port port);

/// The value of a bool or int32 scalar that comes from a Const.
std::optional<int64_t> getKnownScalar(const Graph &graph, Port port);

/// As in Case, an index that is out of range selects the last branch.
inline unsigned selectCase(int64_t index, unsigned cases) {
  return std::min<uint64_t>(index, cases - 1);
}

} // namespace firn::importer

#endif
