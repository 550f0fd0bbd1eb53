// The values of a counted loop that depend on the iteration only through its
// counter, and can therefore be computed for many iterations at once.

#ifndef FIRN_PASSES_LOOPS_STEPWISE_H
#define FIRN_PASSES_LOOPS_STEPWISE_H

#include "dialects/firn/builder/Tensor.h"

namespace firn {

/// If the first carried value counts 0, 1, ... for as long as it is below a
/// limit from outside the loop, that limit. Otherwise null.
mlir::Value getTripCount(mlir::scf::WhileOp loop);

class Stepwise {
public:
  /// `body` is that of a counted loop whose invariants have been hoisted.
  explicit Stepwise(mlir::Block &body);

  bool contains(mlir::Value value) const { return costs.contains(value); }
  bool isInvariant(mlir::Value value) const {
    return value.getParentBlock() != &body;
  }

  /// `tensor` in `steps` iterations from `first` on, along a new first axis.
  /// The loop's checks stay behind, so a read that is out of range gives zero.
  Tensor stack(mlir::Value tensor, const Index &first,
               const Index &steps) const;

private:
  void cloneInputs(mlir::Operation *op, mlir::IRMapping &mapping) const;

  mlir::Block &body;
  /// The ops that each value takes, counted once for each path to it.
  llvm::DenseMap<mlir::Value, int64_t> costs;
};

} // namespace firn

#endif
