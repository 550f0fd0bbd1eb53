// What becomes of a convolution's outputs while a tile of them is in registers.

#ifndef FIRN_COMPILER_CPU_WINOGRAD_EPILOGUE_H
#define FIRN_COMPILER_CPU_WINOGRAD_EPILOGUE_H

#include "dialects/firn/builder/Tensor.h"

namespace firn::cpu {

/// The nest that is the convolution's only user, if it is elementwise or a pool
/// whose windows lie inside tiles. Otherwise a plain store.
class Epilogue {
public:
  /// `tile` has a size for each dimension of the result.
  Epilogue(ConvOp conv, llvm::ArrayRef<int64_t> tile);

  /// The op whose result is replaced.
  mlir::Operation *getRoot() const { return nest ? nest : conv; }
  /// For each dimension, the outputs that go into one point.
  llvm::ArrayRef<int64_t> getSteps() const { return steps; }
  /// The points in each dimension.
  Shape getExtents() const;
  Tensor makeDestination() const;

  /// `output` takes a place within the point's window.
  void apply(Indices point, Element output, Destination &out) const;

private:
  bool match(LoopsOp user, llvm::ArrayRef<LoadOp> uses,
             llvm::ArrayRef<int64_t> tile);
  mlir::Value copy(mlir::Block &block, mlir::IRMapping &mapping,
                   Index::Substitution &loops, Element output) const;

  mlir::Operation *conv, *nest = nullptr;
  llvm::SmallVector<int64_t> steps;
  /// The nest's loop for each dimension; null where the size is 1.
  llvm::SmallVector<mlir::Value> walkers;
  mutable IndexAnalysis indices;
  /// The place in the window that each load of the convolution reads.
  llvm::DenseMap<mlir::Operation *, Shape> places;
};

} // namespace firn::cpu

#endif
