// An entry that evaluates a model as an Estimator does, in one native loop.

#ifndef FIRN_COMPILER_IMPORT_EVALUATION_EVALUATIONLOOP_H
#define FIRN_COMPILER_IMPORT_EVALUATION_EVALUATIONLOOP_H

#include "compiler/import/evaluation/Batches.h"
#include "compiler/import/load/Loader.h"

namespace firn::importer {

/// What the loop runs of the graph. Each routine is a part, and takes all the
/// inputs, of which only `update` reads those that are cut into batches.
struct EvaluationParts {
  std::vector<BatchedInput> inputs;
  /// Initialises the local variables, and then the iterators.
  std::vector<const Routine *> start;
  /// The nodes that take batches from datasets.
  std::vector<const Node *> readers;
  /// Whether the update has others, whose end leaves the entry with a status.
  bool hasInnerReaders = false;
  /// Returns the iterator of each reader.
  const Routine *iterators = nullptr;
  /// One step. After the inputs it takes the outputs of the readers.
  const Routine *update = nullptr;
  /// Returns the metrics.
  const Routine *metrics = nullptr;

  /// Null if the graph has none.
  const Node *evalStep = nullptr, *globalStep = nullptr;
  /// Whether the update adds the 1 that each step is worth to the eval step.
  bool countsItself = false;
  /// What stands for a global step that the graph does not have.
  int64_t savedGlobalStep = 0;
};

class EvaluationLoop {
public:
  /// The entry must have an evaluation.
  EvaluationLoop(const Graph &graph, const Entry &entry)
      : graph(graph), entry(entry) {}

  llvm::StringRef getName() const {
    return entry.name.empty() ? "evaluate" : llvm::StringRef(entry.name);
  }

  /// Adds the parts to the program.
  llvm::Error plan(Loader &loader, Program &program);
  /// Writes the entry, once the program is built. If the end of the data can
  /// cut it short, a second one gives just the metrics.
  llvm::Error build(mlir::SymbolTable &symbols);

private:
  llvm::Error buildEntry(mlir::SymbolTable &symbols, const std::string &name,
                         bool runs);

  const Graph &graph;
  const Entry &entry;
  EvaluationParts parts;
};

} // namespace firn::importer

#endif
