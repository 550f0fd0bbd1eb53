// What a normalised loop nest reads, and which loops each value varies with.

#ifndef FIRN_COMPILER_CPU_KERNELANALYSIS_H
#define FIRN_COMPILER_CPU_KERNELANALYSIS_H

#include "dialects/firn/IndexAnalysis.h"

#include "llvm/ADT/SmallBitVector.h"

namespace firn::cpu {

/// How a reduction's terms are made. Where a term is itself a reduction of the
/// same kind, or a branch between a term and the identity, all of it can go
/// into one accumulator.
struct TermShape {
  TermShape(mlir::Block &block, mlir::arith::AtomicRMWKind kind);

  mlir::Value value;
  /// At most one of these defines the value, and nothing else uses it.
  ReduceOp nested;
  mlir::scf::IfOp guard;
  mlir::arith::MulFOp product;
};

/// The innermost reduction that shares its accumulator with `reduce`.
ReduceOp getInnermost(ReduceOp reduce);

/// The two loads whose products a contraction sums.
struct Product {
  /// Varies with the columns.
  LoadOp weights;
  LoadOp other;
};

class KernelAnalysis {
public:
  explicit KernelAnalysis(UpdateOp update);

  unsigned getNumLoops() const { return loops.size(); }
  mlir::Value getLoop(unsigned loop) const { return loops[loop]->value; }
  const Index &getExtent(unsigned loop) const {
    return loops[loop]->getExtent();
  }

  /// `loop` is an index of the nest or of a reduction in it.
  bool dependsOn(mlir::Value value, mlir::Value loop) const;
  /// Of an access; none if the steps are uneven or depend on data.
  std::optional<Index> getStride(mlir::Operation *access, mlir::Value loop);

  /// Whether points that differ in `loop` can share all control flow but
  /// guards, and so run as lanes of a vector or rows of a tile.
  bool canJam(mlir::Value loop);
  /// Whether a guard inside a reduction varies with all of these loops.
  bool isGuarded(llvm::ArrayRef<mlir::Value> by);

  /// With the columns along a loop, or along the last. Null if there is no
  /// such.
  Product findProduct(std::optional<unsigned> columns = std::nullopt);
  /// Whether the contraction sums products of bfloat16 in float32, with the
  /// terms of its innermost loop in pairs whose inputs are neighbours.
  bool hasNarrowPairs();
  /// Whether a nest of its own, over the loops that `load` varies with, can
  /// read the same elements.
  bool canCopy(LoadOp load);

  /// How many of the nest's loops enclose this op of its body. Ops move out of
  /// loops only where a reduction does, as in a softmax.
  unsigned getDepth(mlir::Operation *op) const;
  /// The least depth of a reduction; the number of loops if there is none.
  unsigned getHoistedDepth() const { return hoistedDepth; }

  UpdateOp update;
  IndexAnalysis indices;
  llvm::SmallVector<mlir::Operation *> accesses;
  /// The reduction that is a contraction, if there is one.
  ReduceOp contraction;

private:
  void traceDependences(mlir::Operation *op);
  unsigned getNaturalDepth(mlir::Operation *op) const;

  llvm::SmallVector<const Atom *> loops;
  /// Of the nest, then of its reductions.
  llvm::DenseMap<mlir::Value, unsigned> loopNumbers;
  llvm::DenseMap<mlir::Value, llvm::SmallBitVector> dependences;
  llvm::DenseMap<mlir::Operation *, llvm::SmallBitVector> opDependences;
  unsigned hoistedDepth;
};

/// Whether work on `weights` alone is not repeated with `user`: it is folded,
/// or hoisted out of the loop around. `constants` is what `findConstants` gave.
bool isPreparedOnce(mlir::Value weights, mlir::Operation *user,
                    const llvm::DenseSet<mlir::Value> &constants);

/// A size for cost models, with a guess for what is known only at run time.
int64_t estimate(const Index &size, int64_t guess = 32);

} // namespace firn::cpu

#endif
