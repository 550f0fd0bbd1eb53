// Orders the reads and writes of variables that the graph leaves unordered.

#ifndef FIRN_COMPILER_IMPORT_ACCESSORDER_H
#define FIRN_COMPILER_IMPORT_ACCESSORDER_H

#include "compiler/import/Flow.h"

namespace firn::importer {

/// Whatever reads a variable, and need not wait for a write of it, goes before
/// that write. Changes the positions and the predecessors of vertices, which
/// have their guards.
void orderAccesses(const Graph &graph, Flow &flow);

} // namespace firn::importer

#endif
