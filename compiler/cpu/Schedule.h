// How a loop nest is cut into tasks, register tiles and vectors.

#ifndef FIRN_COMPILER_CPU_SCHEDULE_H
#define FIRN_COMPILER_CPU_SCHEDULE_H

#include "compiler/cpu/KernelAnalysis.h"
#include "compiler/cpu/Target.h"

namespace firn::cpu {

/// On an update whose weights are packed: the width of a panel, in elements of
/// its last loop.
constexpr llvm::StringLiteral panelAttr = "cpu.panel";

/// On one whose panels may be taken from last to first.
constexpr llvm::StringLiteral alternatesAttr = "cpu.alternates";

/// Loops keep their order. Each is cut into tiles, whose points are computed
/// together in registers, and tiles are grouped into blocks. A task is one
/// block of every loop; threads take contiguous runs of tasks.
struct Schedule {
  struct Loop {
    /// Points in a tile.
    int64_t tile = 1;
    /// Tiles in a block; none for the whole loop.
    std::optional<int64_t> block;
    /// Whether the first and last tiles get code of their own, so that the
    /// guards of padding fold away in all of them.
    bool peeled = false;
  };

  llvm::SmallVector<Loop> loops;
  /// The loop whose points are the lanes of vectors.
  std::optional<unsigned> vectorLoop;
  int64_t lanes = 1;
  /// Set where each task reads a panel of weights that is not in cache yet.
  LoadOp streamedWeights;
  /// Accesses whose lines are fetched so many runs of the last loop ahead.
  llvm::SmallVector<mlir::Operation *> scattered;
  int64_t fetchDistance = 0;
  /// Set where the last loop is a plain copy that is left to `memcpy`.
  StoreOp copy;
  /// For all points on one core, with run-time sizes as `estimate` gives them.
  double cycles = 0;
  /// How many of those are not worth sharing out, for the data that would move.
  double sharingCycles = 0;
};

Schedule chooseSchedule(KernelAnalysis &kernel, const Target &target);

enum PairedFlag : bool { Unpaired, Paired };

/// The cycles of a contraction's register tiles, with its weights packed.
/// Infinite if it would get none with several rows.
double estimateProducts(KernelAnalysis &kernel, const Target &target,
                        PairedFlag paired);

/// The lanes with which `reduce` runs along its own innermost loop, where its
/// result is not a vector already; 1 if that does not pay.
int64_t getLanesAlong(ReduceOp reduce, KernelAnalysis &kernel,
                      const Target &target);

/// Whether `reduce`, whose results are the lanes of a vector, runs along its
/// own innermost loop for each of them, as the sums of a matrix's rows do.
bool isSpread(ReduceOp reduce, mlir::Value vectorLoop, KernelAnalysis &kernel,
              const Target &target);

/// Weights that a contraction should read from panels of `width` columns.
struct Packing {
  LoadOp weights;
  int64_t width;
};

std::optional<Packing>
choosePacking(KernelAnalysis &kernel, const Target &target,
              llvm::function_ref<bool(mlir::Value)> isConstant);

} // namespace firn::cpu

#endif
