// Cuts the inputs of an evaluation into the batches that its steps are fed.

#ifndef FIRN_COMPILER_IMPORT_EVALUATION_BATCHES_H
#define FIRN_COMPILER_IMPORT_EVALUATION_BATCHES_H

#include "compiler/import/Subgraph.h"
#include "compiler/import/evaluation/OpWriter.h"

namespace firn::importer {

struct BatchedInput {
  enum Layout : uint8_t {
    /// Every step gets all of it.
    Whole,
    /// The first dimension counts the steps.
    Stacked,
    /// Each step gets the next rows. The last may get fewer.
    Rows,
    /// Each step gets as many rows as is listed for it.
    Listed,
  };

  std::string name;
  /// Of all the data.
  mlir::RankedTensorType type;
  Layout layout = Whole;
  int64_t batchSize = 0;
  /// Whether every batch of rows has to be full.
  bool isExact = false;
  /// Where each listed batch starts, and then where the last ends.
  std::vector<int64_t> bounds;

  /// The number of batches, unless the input is whole.
  mlir::Value count(OpWriter &write, mlir::Value data) const;
  mlir::Value take(OpWriter &write, mlir::Value data, mlir::Value step) const;
};

/// Tells the layout from how the sizes of the feed, which are those of all the
/// data, compare with its tensor's.
llvm::Expected<BatchedInput> chooseLayout(const Graph &graph,
                                          const Subgraph &subgraph, Feed feed,
                                          const Evaluation &evaluation);

} // namespace firn::importer

#endif
