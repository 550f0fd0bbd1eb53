// An entry, or a function with values for its attributes.

#ifndef FIRN_COMPILER_IMPORT_ROUTINE_H
#define FIRN_COMPILER_IMPORT_ROUTINE_H

#include "compiler/import/Flow.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace firn::importer {

/// What becomes one `func.func`.
struct Routine {
  const Graph *graph = nullptr;
  /// A function's arguments are its feeds, and its results its fetches.
  Subgraph subgraph;
  llvm::SmallVector<mlir::Type> inputTypes;
  /// Null if the subgraph's control flow is malformed.
  std::unique_ptr<Flow> flow;
  /// How deep branches, loops and calls nest inside.
  unsigned height = 0;
  mlir::func::FuncOp op;

  /// Those that may run.
  std::vector<const Node *> getLiveNodes() const {
    if (!flow)
      return subgraph.nodes;
    std::vector<const Node *> nodes;
    for (const Vertex &vertex : flow->vertices)
      if (vertex.guard)
        nodes.push_back(vertex.node);
    return nodes;
  }

  // The rest is for functions only.

  /// The name and the attributes that the function was instantiated with.
  proto::FunctionRef reference;
  /// The body, rewritten as a graph of its own.
  proto::GraphDef def;
  std::optional<Graph> ownGraph;
  llvm::SmallVector<mlir::Type> outputTypes;
  /// The gradient that the library registers, if it is needed.
  Routine *gradient = nullptr;
  /// How far the search for such gradients has come, here and in the callees.
  enum { NotStarted, Started, Finished } gradientSearch = NotStarted;
};

} // namespace firn::importer

#endif
