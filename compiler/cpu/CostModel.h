// Estimates of a kernel's cycles, for choosing among schedules.

#ifndef FIRN_COMPILER_CPU_COSTMODEL_H
#define FIRN_COMPILER_CPU_COSTMODEL_H

#include "compiler/cpu/KernelAnalysis.h"
#include "compiler/cpu/Target.h"

namespace firn::cpu {

class CostModel {
public:
  /// `packed` is a load that is, or would be, contiguous along the last loop.
  CostModel(KernelAnalysis &kernel, const Target &target,
            mlir::Operation *packed);

  /// The lanes of vectors along a loop: as many as fit, or as it has points.
  int64_t getLanes(mlir::Value loop);
  /// See getLanesAlong in Schedule.h.
  int64_t getLanesAlong(ReduceOp reduce);
  /// See isSpread in Schedule.h.
  bool isSpread(ReduceOp reduce, mlir::Value vectorLoop);
  /// The cycles of the whole nest, with vectors along a loop or along none.
  double getCycles(std::optional<unsigned> vectorLoop);

private:
  double getUsedLanes(mlir::Value loop);
  double getAccessCost(mlir::Operation *access, mlir::Value vectorLoop);
  double getCost(mlir::Operation &op, mlir::Value vectorLoop);
  double getCostAlong(ReduceOp reduce);
  double getCostSpread(ReduceOp reduce, mlir::Value vectorLoop);

  KernelAnalysis &kernel;
  const Target &target;
  mlir::Operation *packed;
  int64_t widestBytes = 1;
};

/// Paired terms take two multiply-adds for every three.
constexpr double pairedSpeed = 1.5;

/// A tile of a reduction, in rows and in vectors of columns.
struct RegisterTile {
  int64_t rows = 1, vectors = 1;
};

struct TileProblem {
  Index rows = 1;
  int64_t vectors;
  /// The terms in each sum.
  int64_t depth;
  /// Whether an operand is shared by all the columns of a row, as in a matrix
  /// product, and not by neighbouring rows, as in a depthwise convolution.
  bool broadcastsRows;
  int64_t maxRows;
  /// The extent of the innermost loop of the sums.
  int64_t taps;
  /// See `firn.reduce`.
  bool isPaired = false;
  /// Set if the weights are packed already.
  std::optional<int64_t> fixedVectors;
};

/// The mean cycles for all the sums of one row.
double getRowCycles(RegisterTile tile, const TileProblem &problem,
                    const Target &target);

RegisterTile chooseRegisterTile(const TileProblem &problem,
                                const Target &target);

} // namespace firn::cpu

#endif
