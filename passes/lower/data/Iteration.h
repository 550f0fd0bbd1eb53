// Reads a dataset through an iterator of the instance.

#ifndef FIRN_PASSES_LOWER_DATA_ITERATION_H
#define FIRN_PASSES_LOWER_DATA_ITERATION_H

#include "passes/lower/data/Callbacks.h"

namespace firn {

constexpr llvm::StringLiteral iteratorKind = "iterator";

struct Iterator {
  /// A new one, which starts on the dataset.
  static Iterator over(const Dataset &dataset);

  enum AtEnd : bool { FailAtEnd, ReportEnd };
  /// Moves on to the next element, and returns what `read` needs to know of it.
  Tensor advance(AtEnd atEnd) const;
  static Scalar hasElement(const Tensor &found) {
    return notEqual(found(0), 0);
  }
  /// Nothing may use the iterator between `advance` and this.
  Tensors read(const Tensor &found) const;
  /// Frees its buffers and files.
  void stop() const;

  /// Among the objects that the instance owns.
  Scalar number;
  /// The runtime checks each element against this.
  ElementType type;
};

/// The nodes of `tf::findLoopFrom` that come before the reduction.
struct InlinedScan {
  NodeFunction function;
  Tensors state;
  std::optional<NodeFunction> predicate;
};

/// A loop in which the functions are inlined, so that the state may hold lists
/// and change its shape.
Tensors reduceDataset(const Dataset &dataset, llvm::ArrayRef<Tensor> state,
                      const NodeFunction &function);

} // namespace firn

#endif
