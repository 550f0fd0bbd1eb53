// A prefetch never faults, so these addresses need not be inside a tensor.

#include "compiler/cpu/Prefetcher.h"

#include "compiler/cpu/TileEmitter.h"

using namespace mlir;
using namespace firn;
using namespace firn::cpu;

/// As `llvm.prefetch` numbers them.
enum class Cache : uint8_t { Second = 2, First = 3 };

static void prefetch(CodeBuilder &builder, Value pointer, Cache cache) {
  LLVM::Prefetch::create(builder, pointer, /*rw=*/0, uint32_t(cache),
                         /*cache=*/1);
}

void Prefetcher::start(LoadOp weights, Point &next, int64_t width,
                       const Index &passes) {
  std::optional<Index> offset =
      tile.evaluate(tile.kernel.indices.getOffset(weights), next);
  if (!offset)
    return;
  CodeBuilder &builder = tile.builder;
  cursor = builder.createVariable(builder.getPointerType());
  LLVM::StoreOp::create(builder, tile.getPointer(weights, next, *offset),
                        cursor);
  // A task with fewer rows than most leaves the rest to the processor.
  int64_t bytes = width * getElementBytes(weights.getType());
  int64_t line = builder.target.lineBytes;
  lines = llvm::divideCeilSigned(bytes,
                                 line * passes.getConstant().value_or(bytes));
  // A single pass is bound by memory already, and has no time to spare.
  stepBytes =
      tile.emit(min(ceilDiv(Index(bytes), passes), Index(lines * line)) *
                min(passes - 1, Index(1)));
}

void Prefetcher::step() {
  if (!cursor)
    return;
  CodeBuilder &builder = tile.builder;
  Value pointer =
      LLVM::LoadOp::create(builder, builder.getPointerType(), cursor);
  for (int64_t line : llvm::seq(lines))
    prefetch(builder,
             builder.addBytes(pointer, line * builder.target.lineBytes),
             Cache::Second);
  LLVM::StoreOp::create(builder, builder.addBytes(pointer, stepBytes), cursor);
}

void Prefetcher::fetchEpilogue(Points points) {
  KernelAnalysis &kernel = tile.kernel;
  const Target &target = tile.builder.target;
  // A small result is in cache already.
  int64_t elements =
      estimate(product(kernel.indices.getExtents(kernel.update)));
  if (kernel.getNumLoops() < 2 || points[0]->mask.lanes == 1 ||
      elements * getElementBytes(kernel.update.getType()) <
          target.getResidentBytes())
    return;
  SmallVector<Index> replaced;
  for (Operation *access : kernel.accesses) {
    Index offset = kernel.indices.getOffset(access);
    if (isa<CurrentOp>(access))
      replaced.push_back(offset);
    if (isa<StoreOp>(access) && llvm::is_contained(replaced, offset))
      continue;
    bool isStream =
        access->getParentOp() == kernel.update &&
        llvm::all_of(kernel.indices.getLoops(kernel.update),
                     [&](const Atom *loop) { return offset.dependsOn(*loop); });
    if (!isStream)
      continue;
    for (Point *point : points)
      if (std::optional<Index> first = tile.evaluate(offset, *point))
        prefetch(tile.builder, tile.getPointer(access, *point, *first),
                 Cache::First);
  }
}

void Prefetcher::fetchAhead(ArrayRef<Operation *> accesses, int64_t distance,
                            Points points) {
  KernelAnalysis &kernel = tile.kernel;
  for (Point *point : points) {
    Point ahead = *point;
    Index carry = distance;
    for (unsigned loop = kernel.getNumLoops() - 1; loop-- > 0;) {
      Index &index = ahead.indices[kernel.getLoop(loop)];
      index += carry;
      std::optional<int64_t> extent = kernel.getExtent(loop).getConstant();
      if (loop == 0 || !extent)
        break;
      carry = floorDiv(index, *extent);
      index = index - carry * *extent;
    }
    for (Operation *access : accesses)
      if (std::optional<Index> offset =
              tile.evaluate(kernel.indices.getOffset(access), ahead))
        prefetch(tile.builder, tile.getPointer(access, ahead, *offset),
                 Cache::First);
  }
}
