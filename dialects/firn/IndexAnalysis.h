// Moves sizes and indices between the IR and the algebra of Index.h.

#ifndef FIRN_DIALECTS_FIRN_INDEXANALYSIS_H
#define FIRN_DIALECTS_FIRN_INDEXANALYSIS_H

#include "dialects/firn/FirnOps.h"
#include "dialects/firn/Index.h"

namespace firn {

/// Reads `index` values as polynomials. Answers are remembered by value, so no
/// op that it has seen may be erased while it is in use.
///
/// A size that is divided or clamped outside any body is a symbol: a kernel
/// takes it as an operand, and does not derive it again from the inputs.
class IndexAnalysis : public AtomTable {
public:
  Index get(mlir::Value value);
  Shape get(mlir::ValueRange values);
  /// Joins constants and the values that stand in for the dynamic ones.
  Shape get(llvm::ArrayRef<int64_t> constants, mlir::ValueRange values);

  /// States what a value that has not been read yet is equal to.
  void define(mlir::Value value, const Index &index) {
    known.try_emplace(value, index);
  }

  Shape getShape(mlir::Value tensor);
  Shape getExtents(LoopsOp loops);
  llvm::SmallVector<const Atom *> getLoops(LoopsOp loops);
  /// The row-major offset that a load, store or current touches.
  Index getOffset(mlir::Operation *access);

private:
  Index read(mlir::Value value);

  llvm::DenseMap<mlir::Value, Index> known;
  unsigned depth = 0;
};

/// Whether `op` is arithmetic on indices that the algebra expresses.
bool isIndexArithmetic(mlir::Operation *op);

/// Applies an integer op that the algebra expresses; none for any other.
std::optional<Index> applyArithmetic(mlir::Operation *op, const Index &lhs,
                                     const Index &rhs);

/// Decides a comparison of indices, where that can be proven.
std::optional<bool> decide(mlir::arith::CmpIPredicate predicate,
                           const Index &lhs, const Index &rhs);

/// Computes `index` in `type`: index, or an integer or a vector of them.
/// `lookUp` gives the value of every leaf, and of any other atom that it knows.
mlir::Value emitIndex(mlir::ImplicitLocOpBuilder &builder, const Index &index,
                      mlir::Type type,
                      llvm::function_ref<mlir::Value(const Atom &)> lookUp);

/// Computes an index whose leaves are values of the IR.
mlir::Value emitIndex(mlir::ImplicitLocOpBuilder &builder, const Index &index);

/// Indices as ops hold them: constants, with values for the dynamic ones.
struct MixedIndices {
  MixedIndices(Indices indices,
               llvm::function_ref<mlir::Value(const Index &)> emit);
  llvm::SmallVector<int64_t> constants;
  llvm::SmallVector<mlir::Value> values;
};

} // namespace firn

#endif
