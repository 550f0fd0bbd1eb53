// The entries, and every function that they can reach.

#ifndef FIRN_COMPILER_IMPORT_PROGRAM_H
#define FIRN_COMPILER_IMPORT_PROGRAM_H

#include "compiler/import/Routine.h"

namespace firn::importer {

/// A function that no live node names is never read.
class Program {
public:
  explicit Program(const Graph &graph) : graph(graph) {}

  /// Finds the control flow of the entry and of what it calls. The routines are
  /// added even after an error, so that their other faults can be reported too.
  llvm::Error addEntry(Subgraph subgraph);

  std::deque<Routine> entries;
  /// One for each set of attributes that a function is used with.
  std::deque<Routine> functions;

private:
  /// A node that names functions, and how deep in its entry it lies.
  struct Site {
    const Graph &graph;
    const Node &node;
    unsigned depth;
  };

  llvm::Error analyze(Routine &routine, unsigned depth);
  llvm::Error addCallees(const Site &site, Vertex &vertex);
  llvm::Expected<Routine *> instantiate(const Site &site,
                                        const proto::FunctionRef &reference);
  llvm::Expected<Routine *> instantiateOp(const Site &site,
                                          const proto::FunctionRef &reference);
  llvm::Error addGradients(const Site &site, Routine &routine);

  const Graph &graph;
  /// By serialised reference.
  llvm::StringMap<Routine *> instances;
  /// The functions that are being analysed, the outermost first.
  std::vector<llvm::StringRef> callStack;
};

} // namespace firn::importer

#endif
