// Keeps fusion from costing a copy of a tensor that is updated in place, and
// from moving a failure past a write.

#ifndef FIRN_PASSES_FUSION_OVERWRITES_H
#define FIRN_PASSES_FUSION_OVERWRITES_H

#include "dialects/firn/FirnOps.h"

namespace firn {

/// A list is updated in place only if all reads of its old value come first.
/// Were one fused into a later kernel, each step would copy the whole list.
class Overwrites {
public:
  explicit Overwrites(mlir::Operation *function);

  /// Whether `producer` reads a tensor that is overwritten by `consumer`, or
  /// between the two.
  bool delaysARead(MapOp producer, mlir::Operation *consumer) const;
  /// Whether a variable would then be written although `producer` fails.
  bool delaysACheck(MapOp producer, mlir::Operation *consumer) const;

private:
  /// In program order.
  llvm::DenseMap<mlir::Operation *, unsigned> positions;
  /// For each tensor, the positions of the ops that would reuse its memory.
  llvm::DenseMap<mlir::Value, llvm::SmallVector<unsigned, 1>> writers;
  llvm::SmallVector<unsigned> variableWrites;
};

} // namespace firn

#endif
