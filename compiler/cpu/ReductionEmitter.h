// Reductions, for the points of a tile. All points share the loops, and nested
// reductions and guards share the accumulators, which stay in registers.

#ifndef FIRN_COMPILER_CPU_REDUCTIONEMITTER_H
#define FIRN_COMPILER_CPU_REDUCTIONEMITTER_H

#include "compiler/cpu/TileEmitter.h"

namespace firn::cpu {

class ReductionEmitter {
public:
  ReductionEmitter(TileEmitter &tile, ReduceOp op, Points points);
  /// Gives each point's result, which is a vector of partial results if the
  /// reduction runs along its innermost loop.
  Values run();
  bool runsAlong() const { return lanesAlong > 1; }

private:
  Values getSums(Points points);
  void setSums(Points points, mlir::ValueRange values);
  void branch(mlir::Value condition, Points points,
              llvm::function_ref<void()> then,
              llvm::function_ref<void()> otherwise = nullptr);
  void loop(const Index &begin, const Index &end, Points points,
            llvm::function_ref<void(const Index &)> body);

  void emitLoops(ReduceOp reduce, unsigned depth, Points points);
  void emitInnermostLoop(ReduceOp reduce, const Index &extent, Points points);
  LoadOp findBroadcast(Points points);
  bool overlaps(LoadOp load, mlir::Value loop, const Point &point);
  bool hasPeeledRows(const Point &point) {
    return point.rowLoop &&
           tile.kernel.indices.get(point.rowLoop)
               .getAtom()
               ->getExtent()
               .getConstant() &&
           tile.kernel.isGuarded(point.rowLoop);
  }
  bool takesNarrowPairs(Points points);
  void emitNarrowPairs(ReduceOp reduce, Points points);
  Index emitPairs();
  void emitRound(const Index &round, int64_t third);
  void emitTerms(mlir::Block &block, Points points);
  void emitGuarded(mlir::scf::IfOp guard, Points points);
  mlir::Value combine(mlir::Value sum, mlir::Value term, mlir::Value original);
  void add(Point &point, const TermShape &term);

  TileEmitter &tile;
  CodeBuilder &builder;
  ReduceOp op, innermost;
  Points all;
  /// More than 1 where the reduction runs in vectors along its innermost loop.
  int64_t lanesAlong = 1;
  /// Each point has several partial sums if the tile alone has too few to hide
  /// their latency. Terms go to `sums[point][part]`.
  int64_t parts = 1, part = 0;
  llvm::DenseMap<Point *, Values> sums;
  /// How many times the loops around have been unrolled.
  int64_t copies = 1;
};

} // namespace firn::cpu

#endif
