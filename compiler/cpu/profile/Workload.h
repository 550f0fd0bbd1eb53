// How much arithmetic one launch of a kernel does, and how much data it
// touches.

#ifndef FIRN_COMPILER_CPU_PROFILE_WORKLOAD_H
#define FIRN_COMPILER_CPU_PROFILE_WORKLOAD_H

#include "compiler/cpu/KernelAnalysis.h"
#include "compiler/cpu/profile/Profile.h"

namespace firn::cpu {

/// The counts are in terms of the kernel's arguments.
class Workload {
public:
  explicit Workload(mlir::func::FuncOp function);

  /// All but the nodes, which belong to the launches.
  Site describe();
  /// Two for each product of a contraction, however it is computed. In other
  /// kernels, one for each operation on floats.
  Index countFlops();
  /// Each element counts once, however often it is read.
  Index countBytes();

private:
  /// At the first or the last point of the loops. Values from data are 0.
  Index evaluate(const Index &index, bool isLast);
  /// Of the loops around `op`; only those that `value` varies with, if given.
  Index countPoints(mlir::Operation *op, mlir::Value value = nullptr);
  /// 0 if the nest has no points, and else 1.
  Index countRuns();

  mlir::func::FuncOp function;
  KernelAnalysis kernel;
};

} // namespace firn::cpu

#endif
