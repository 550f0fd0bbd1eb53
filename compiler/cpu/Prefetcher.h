// Fetches what a kernel will need while it is busy computing.

#ifndef FIRN_COMPILER_CPU_PREFETCHER_H
#define FIRN_COMPILER_CPU_PREFETCHER_H

#include "dialects/firn/FirnOps.h"
#include "dialects/firn/Index.h"

namespace firn::cpu {

struct Point;
class TileEmitter;

/// The processor's own prefetcher sees a panel of weights only when the first
/// tile reads it, faster than memory can deliver. So the next panel is fetched
/// a little with each step of every tile of the current one.
class Prefetcher {
public:
  explicit Prefetcher(TileEmitter &tile) : tile(tile) {}

  /// Aims at the panel of `width` columns that `next` reads, and sets the pace
  /// so that it is complete after `passes` passes over the current one.
  void start(LoadOp weights, Point &next, int64_t width, const Index &passes);
  /// Once for each term of the sums; does nothing before `start`.
  void step();

  /// Before the sums: the lines that the tile loads and stores after them.
  void fetchEpilogue(llvm::ArrayRef<Point *> points);

  /// Before a tile: the lines of `accesses` so many runs of the last loop
  /// later.
  void fetchAhead(llvm::ArrayRef<mlir::Operation *> accesses, int64_t distance,
                  llvm::ArrayRef<Point *> points);

private:
  TileEmitter &tile;
  mlir::Value cursor, stepBytes;
  int64_t lines = 0;
};

} // namespace firn::cpu

#endif
