// Chooses a schedule from a nest's strides and the target's description.

#include "compiler/cpu/Schedule.h"

#include "compiler/cpu/CostModel.h"

using namespace mlir;
using namespace firn;
using namespace firn::cpu;

/// A task this long hides the divisions that find its place in the nest.
static constexpr double minTaskCycles = 2000;
/// Enough for an uneven last task not to leave threads idle for long.
static constexpr int64_t minTasks = 8;
/// Rows that compete for one set of the first cache must fit its ways, and each
/// row at a run-time stride takes a general register.
static constexpr int64_t maxRows = 14, maxAwkwardRows = 8;

/// Twice what a byte takes between cores that share no cache. Measured on
/// Zen 5.
static constexpr double farByteCycles = 0.6;

/// Four floats are the piece of a vector that a load can fill on its own.
static constexpr int64_t transposedRows = 4;

/// A body with this many streams in one tensor has them fetched, this many
/// vectors ahead. Measured on Zen 5, that halves the time of a transform.
static constexpr size_t minScatteredStreams = 12;
static constexpr int64_t vectorsAhead = 8;

namespace {
class Scheduler {
public:
  Scheduler(KernelAnalysis &kernel, const Target &target, LoadOp packed)
      : kernel(kernel), target(target), cost(kernel, target, packed) {
    schedule.loops.resize(kernel.getNumLoops());
  }

  Schedule run();
  double estimateProducts(PairedFlag paired);

private:
  void chooseVectorLoop();

  int64_t getDepth();
  int64_t getTaps() {
    Shape extents = kernel.indices.getExtents(getInnermost(kernel.contraction));
    return extents.empty() ? 1 : std::min<int64_t>(estimate(extents.back()), 5);
  }
  TileProblem getTileProblem(std::optional<unsigned> rows);
  void tileContraction();
  void tileElementwise();
  bool canSplit(unsigned loop);
  int64_t getTiles(unsigned loop) {
    return llvm::divideCeilSigned(estimate(kernel.getExtent(loop)),
                                  schedule.loops[loop].tile);
  }
  void blockEvenly();
  void blockForWeights();
  void blockChannels();
  void tileTranspose();
  int64_t getWeightBytes();
  bool streamsWeights();
  int64_t getMovingBytes();
  StoreOp findLongCopy();
  void findScattered();

  KernelAnalysis &kernel;
  const Target &target;
  Product product;
  CostModel cost;
  Schedule schedule;
};
} // namespace

/// The innermost loop whose points share the weights, unless it is very short.
static std::optional<unsigned> findRows(KernelAnalysis &kernel,
                                        LoadOp weights) {
  std::optional<unsigned> best;
  auto usefulRows = [&](unsigned loop) {
    return std::min<int64_t>(estimate(kernel.getExtent(loop)), 4);
  };
  for (unsigned loop = kernel.getNumLoops(); loop-- > 0;)
    if (!kernel.dependsOn(weights, kernel.getLoop(loop)) &&
        kernel.canJam(kernel.getLoop(loop)) &&
        (!best || usefulRows(loop) > usefulRows(*best)))
      best = loop;
  return best;
}

//===----------------------------------------------------------------------===//
// Vectors and tiles
//===----------------------------------------------------------------------===//

void Scheduler::chooseVectorLoop() {
  // Packed weights can be read in one way only.
  bool isFree = !kernel.update->hasAttr(panelAttr);
  schedule.cycles = isFree ? cost.getCycles(std::nullopt) : HUGE_VAL;
  for (unsigned loop = kernel.getNumLoops(); loop-- > 0;) {
    if (!kernel.canJam(kernel.getLoop(loop)))
      continue;
    if (double cycles = cost.getCycles(loop); cycles < schedule.cycles) {
      schedule.cycles = cycles;
      schedule.vectorLoop = loop;
      schedule.lanes = cost.getLanes(kernel.getLoop(loop));
    }
    if (!isFree)
      break;
  }
}

/// The terms of each of the contraction's sums.
int64_t Scheduler::getDepth() {
  int64_t depth = 1;
  for (auto reduce = product.weights->getParentOfType<ReduceOp>(); reduce;
       reduce = reduce->getParentOfType<ReduceOp>())
    depth *= estimate(firn::product(kernel.indices.getExtents(reduce)));
  return depth;
}

TileProblem Scheduler::getTileProblem(std::optional<unsigned> rows) {
  unsigned columns = *schedule.vectorLoop;
  TileProblem problem{
      .vectors = llvm::divideCeilSigned(
          kernel.getExtent(columns).getConstant().value_or(24 * schedule.lanes),
          schedule.lanes),
      .depth = getDepth(),
      .broadcastsRows =
          !kernel.dependsOn(product.other, kernel.getLoop(columns)),
      .maxRows = maxRows,
      .taps = getTaps(),
      .isPaired = !kernel.contraction.getCorrections().empty()};
  if (auto width = kernel.update->getAttrOfType<IntegerAttr>(panelAttr))
    problem.fixedVectors =
        std::max<int64_t>(width.getInt() / schedule.lanes, 1);
  if (rows) {
    problem.rows = kernel.getExtent(*rows);
    std::optional<Index> stride =
        kernel.getStride(product.other, kernel.getLoop(*rows));
    int64_t elements = stride ? stride->getConstant().value_or(0) : 0;
    if (elements * getElementBytes(product.other.getType()) % 2048 == 0 ||
        estimate(problem.rows, /*guess=*/1) == 1)
      problem.maxRows = maxAwkwardRows;
  }
  return problem;
}

double Scheduler::estimateProducts(PairedFlag paired) {
  chooseVectorLoop();
  product = kernel.findProduct();
  std::optional<unsigned> rows = findRows(kernel, product.weights);
  if (schedule.vectorLoop != kernel.getNumLoops() - 1 || !rows)
    return HUGE_VAL;
  TileProblem problem = getTileProblem(rows);
  problem.isPaired = paired;
  double cycles =
      getRowCycles(chooseRegisterTile(problem, target), problem, target);
  for (unsigned loop : llvm::seq(*schedule.vectorLoop))
    cycles *= double(estimate(kernel.getExtent(loop)));
  return cycles;
}

void Scheduler::tileContraction() {
  unsigned columns = *schedule.vectorLoop;
  std::optional<unsigned> rows = findRows(kernel, product.weights);
  RegisterTile tile = chooseRegisterTile(getTileProblem(rows), target);
  schedule.loops[columns].tile = tile.vectors * schedule.lanes;
  if (rows) {
    schedule.loops[*rows].tile = tile.rows;
    schedule.loops[*rows].peeled = kernel.isGuarded(kernel.getLoop(*rows));
  }
}

/// Several vectors at once hide the latency of a short body or of a sum. A long
/// body has enough to overlap, and would only take longer to compile.
void Scheduler::tileElementwise() {
  int64_t ops = 0;
  kernel.update->walk([&](Operation *op) {
    ops +=
        isa<math::MathDialect>(op->getDialect()) ? 8 : !isIndexArithmetic(op);
  });
  int64_t vectors = ops <= 20 ? 4 : ops <= 48 ? 2 : 1;
  if (llvm::any_of(kernel.accesses, [&](Operation *access) {
        std::optional<Index> stride =
            kernel.getStride(access, kernel.getLoop(*schedule.vectorLoop));
        return stride != 0 && stride != 1;
      }))
    vectors = 1;
  schedule.loops[*schedule.vectorLoop].tile = vectors * schedule.lanes;
}

//===----------------------------------------------------------------------===//
// Blocks
//===----------------------------------------------------------------------===//

/// Splitting a loop inside a hoisted reduction would repeat the reduction.
bool Scheduler::canSplit(unsigned loop) {
  return !kernel.update.isOrdered(loop) && loop < kernel.getHoistedDepth();
}

/// Blocks of equal size, of at most `limit` tiles.
static std::optional<int64_t> divideEvenly(const Index &extent, int64_t tiles,
                                           int64_t limit) {
  limit = std::max<int64_t>(limit, 1);
  if (!extent.getConstant())
    return limit;
  if (limit >= tiles)
    return std::nullopt;
  return llvm::divideCeilSigned(tiles, llvm::divideCeilSigned(tiles, limit));
}

/// The smallest tasks that are long enough, made of whole inner loops.
void Scheduler::blockEvenly() {
  double cycles = schedule.cycles;
  for (unsigned loop : llvm::seq(kernel.getNumLoops()))
    cycles /= canSplit(loop) ? double(getTiles(loop)) : 1;
  for (unsigned loop = kernel.getNumLoops(); loop-- > 0;) {
    if (!canSplit(loop))
      continue;
    auto tiles = int64_t(std::ceil(minTaskCycles / std::max(cycles, 0.1)));
    // Each task walks all of an ordered loop, which must not be a narrow strip.
    if (loop == schedule.vectorLoop && !kernel.update.getOrdered().empty())
      tiles = std::max(tiles, 512 / schedule.loops[loop].tile);
    std::optional<int64_t> block =
        divideEvenly(kernel.getExtent(loop), getTiles(loop), tiles);
    schedule.loops[loop].block = block;
    cycles = block ? minTaskCycles : cycles * double(getTiles(loop));
  }
}

/// For weights that do not stay in the second cache: a task is one panel, run
/// over as many rows as stay there while the panels pass.
void Scheduler::blockForWeights() {
  unsigned columns = kernel.getNumLoops() - 1;
  int64_t elementBytes = getElementBytes(product.other.getType());
  int64_t room = target.l2Bytes / 2, tasks = getTiles(columns);
  int64_t rowBytes = getDepth() * elementBytes;
  schedule.loops[columns].block = 1;
  if (kernel.update->hasAttr(panelAttr))
    schedule.streamedWeights = product.weights;

  bool isFull = false;
  for (unsigned loop = columns; loop-- > 0;) {
    Schedule::Loop &rows = schedule.loops[loop];
    isFull |= kernel.dependsOn(product.weights, kernel.getLoop(loop));
    // The rows of a convolution overlap.
    if (auto stride = kernel.getStride(product.other, kernel.getLoop(loop)))
      rowBytes = std::min(rowBytes, estimate(*stride) * elementBytes);
    rows.block = isFull ? 1
                        : divideEvenly(kernel.getExtent(loop), getTiles(loop),
                                       room / (rowBytes * rows.tile));
    tasks *= llvm::divideCeilSigned(getTiles(loop),
                                    rows.block.value_or(getTiles(loop)));
    rowBytes *= estimate(kernel.getExtent(loop));
    isFull |= rows.block.has_value();
  }

  for (unsigned loop : llvm::seq(columns)) {
    std::optional<int64_t> &block = schedule.loops[loop].block;
    while (tasks < minTasks && block.value_or(getTiles(loop)) > 1) {
      block = (block.value_or(getTiles(loop)) + 1) / 2;
      tasks *= 2;
    }
  }
}

/// A depthwise convolution reads each row of its input once for each tap. A
/// task takes some rows of as many channels as keep those in the first cache.
void Scheduler::blockChannels() {
  constexpr int64_t rowsInTask = 14;
  unsigned channels = *schedule.vectorLoop;
  if (channels < 2 || channels != kernel.getNumLoops() - 1 ||
      !canSplit(channels) || !kernel.update.getOrdered().empty() ||
      !kernel.dependsOn(product.other, kernel.getLoop(channels)))
    return;
  unsigned rows = channels - 2, columns = channels - 1;
  int64_t bytes = (getTaps() + 1) * estimate(kernel.getExtent(columns)) *
                  schedule.loops[channels].tile *
                  getElementBytes(product.other.getType());
  std::optional<int64_t> block =
      divideEvenly(kernel.getExtent(channels), getTiles(channels),
                   target.l1Bytes / 2 / bytes);
  if (!block)
    return;
  schedule.loops[channels].block = block;
  schedule.loops[columns].block = std::nullopt;
  schedule.loops[rows].block =
      divideEvenly(kernel.getExtent(rows), getTiles(rows), rowsInTask);
}

/// Where an access jumps along the vectors and is contiguous along another
/// loop, a tile reads a few rows at once, and a task is a patch that uses each
/// cache line while it is there.
void Scheduler::tileTranspose() {
  unsigned along = *schedule.vectorLoop;
  for (Operation *access : kernel.accesses) {
    std::optional<Index> stride =
        kernel.getStride(access, kernel.getLoop(along));
    if (!stride || estimate(*stride) <= 4 || !canSplit(along) ||
        access->getParentOp() != kernel.update)
      continue;
    for (unsigned loop : llvm::seq(kernel.getNumLoops())) {
      if (!canSplit(loop) || !kernel.canJam(kernel.getLoop(loop)) ||
          kernel.getStride(access, kernel.getLoop(loop)) != 1)
        continue;
      schedule.loops[loop].tile = isa<LoadOp>(access) ? transposedRows : 1;
      for (auto [cut, points] : {std::pair(loop, 64), std::pair(along, 256)})
        schedule.loops[cut].block =
            divideEvenly(kernel.getExtent(cut), getTiles(cut),
                         points / schedule.loops[cut].tile);
      return;
    }
  }
}

int64_t Scheduler::getWeightBytes() {
  int64_t bytes = getDepth() * getElementBytes(product.weights.getType());
  for (unsigned loop : llvm::seq(kernel.getNumLoops()))
    if (kernel.dependsOn(product.weights, kernel.getLoop(loop)))
      bytes *= estimate(kernel.getExtent(loop));
  return bytes;
}

bool Scheduler::streamsWeights() {
  unsigned columns = kernel.getNumLoops() - 1;
  // The weights of one strip may be a part of a larger tensor.
  RankedTensorType whole = product.weights.getSource().getType();
  int64_t bytes = kernel.update->hasAttr(panelAttr) && whole.hasStaticShape()
                      ? whole.getNumElements() * getElementBytes(whole)
                      : getWeightBytes();
  return schedule.vectorLoop == columns && bytes > target.getResidentBytes() &&
         kernel.update.getOrdered().empty() &&
         llvm::any_of(llvm::seq(columns),
                      [&](unsigned loop) { return getTiles(loop) > 1; });
}

/// What moves between cores if threads share a contraction: the rows that each
/// reads for its panels, and a matrix that changes with each step of training.
/// What is too large for their caches comes from memory either way.
int64_t Scheduler::getMovingBytes() {
  auto ifInCache = [&](int64_t bytes) {
    return bytes <= 2 * target.l2Bytes ? bytes : 0;
  };
  int64_t elementBytes = getElementBytes(product.other.getType());
  Shape extents = kernel.indices.getExtents(kernel.update);
  if (holds<CurrentOp>(kernel.update))
    return ifInCache(estimate(firn::product(extents)) * elementBytes);
  if (!streamsWeights())
    return 0;
  if (!kernel.update->hasAttr(panelAttr))
    return ifInCache(getWeightBytes()) / 2;
  return extents.size() == 2
             ? ifInCache(estimate(extents[0]) * getDepth() * elementBytes)
             : 0;
}

/// Where the result leaves the caches, the C library copies long rows faster
/// than vectors do, since it need not fetch the lines that it overwrites.
StoreOp Scheduler::findLongCopy() {
  constexpr int64_t minRowBytes = 4096, minCaches = 16;
  unsigned last = kernel.getNumLoops() - 1;
  if (schedule.vectorLoop != last || last == 0 ||
      holds<ReduceOp, scf::IfOp, CurrentOp>(kernel.update))
    return nullptr;
  Value loop = kernel.getLoop(last);
  auto varying = llvm::filter_to_vector(
      llvm::make_pointer_range(kernel.update.getBlock()), [&](Operation *op) {
        return !isIndexArithmetic(op) &&
               (isa<StoreOp>(op) ||
                llvm::any_of(op->getOperands(), [&](Value x) {
                  return kernel.dependsOn(x, loop);
                }));
      });
  auto store = varying.size() == 2 ? dyn_cast<StoreOp>(varying[1]) : nullptr;
  if (!store || store.getValue().getDefiningOp<LoadOp>() != varying[0] ||
      kernel.getStride(varying[0], loop) != 1 ||
      kernel.getStride(store, loop) != 1)
    return nullptr;
  int64_t bytes = getElementBytes(store.getValue().getType());
  int64_t points =
      estimate(firn::product(kernel.indices.getExtents(kernel.update)));
  bool isLong = estimate(kernel.getExtent(last)) * bytes >= minRowBytes &&
                points * bytes >= minCaches * target.l2Bytes;
  return isLong ? store : nullptr;
}

/// A body that reads or writes a patch of a large tensor, as a transform does,
/// has more streams than the processor follows, and is too long for it to reach
/// the next point's while it waits for these.
void Scheduler::findScattered() {
  unsigned last = kernel.getNumLoops() - 1;
  if (schedule.vectorLoop != last || last == 0)
    return;
  llvm::MapVector<Value, SmallVector<Operation *>> streams;
  for (Operation *access : kernel.accesses) {
    auto load = dyn_cast<LoadOp>(access);
    Value tensor = load ? load.getSource() : kernel.update.getDestination();
    auto type = cast<ShapedType>(tensor.getType());
    if (kernel.getStride(access, kernel.getLoop(last)) != 1 ||
        kernel.getStride(access, kernel.getLoop(last - 1)) == 0 ||
        (type.hasStaticShape() &&
         type.getNumElements() * getElementBytes(type) < target.l2Bytes / 2))
      continue;
    if (llvm::none_of(streams[tensor], [&](Operation *known) {
          return kernel.indices.getOffset(known) ==
                 kernel.indices.getOffset(access);
        }))
      streams[tensor].push_back(access);
  }
  for (ArrayRef<Operation *> accesses : llvm::make_second_range(streams))
    if (accesses.size() >= minScatteredStreams)
      llvm::append_range(schedule.scattered, accesses);
  schedule.fetchDistance = llvm::divideCeilSigned(vectorsAhead, getTiles(last));
}

Schedule Scheduler::run() {
  chooseVectorLoop();
  if (schedule.vectorLoop)
    product = kernel.findProduct(schedule.vectorLoop);
  if (product.weights) {
    tileContraction();
    if (!kernel.contraction.getCorrections().empty())
      schedule.cycles /= pairedSpeed;
    schedule.sharingCycles = double(getMovingBytes()) * farByteCycles;
    schedule.cycles = std::max(schedule.cycles, double(getWeightBytes()) /
                                                    target.l2BytesPerCycle);
  } else if (schedule.vectorLoop) {
    tileElementwise();
  }

  if (product.weights && streamsWeights())
    blockForWeights();
  else
    blockEvenly();
  if (product.weights)
    blockChannels();
  if (!product.weights && schedule.vectorLoop) {
    tileTranspose();
    schedule.copy = findLongCopy();
    findScattered();
  }
  return schedule;
}

Schedule cpu::chooseSchedule(KernelAnalysis &kernel, const Target &target) {
  bool isPacked = kernel.update->hasAttr(panelAttr);
  return Scheduler(kernel, target,
                   isPacked ? kernel.findProduct().weights : nullptr)
      .run();
}

double cpu::estimateProducts(KernelAnalysis &kernel, const Target &target,
                             PairedFlag paired) {
  return Scheduler(kernel, target, kernel.findProduct().weights)
      .estimateProducts(paired);
}

int64_t cpu::getLanesAlong(ReduceOp reduce, KernelAnalysis &kernel,
                           const Target &target) {
  return CostModel(kernel, target, nullptr).getLanesAlong(reduce);
}

bool cpu::isSpread(ReduceOp reduce, Value vectorLoop, KernelAnalysis &kernel,
                   const Target &target) {
  return reduce->getParentOp() == kernel.update &&
         CostModel(kernel, target, nullptr).isSpread(reduce, vectorLoop);
}

std::optional<Packing>
cpu::choosePacking(KernelAnalysis &kernel, const Target &target,
                   function_ref<bool(Value)> isConstant) {
  if (kernel.getNumLoops() == 0 || kernel.update->hasAttr(panelAttr))
    return std::nullopt;
  unsigned columns = kernel.getNumLoops() - 1;
  Product product = kernel.findProduct();
  if (!product.weights || !kernel.canCopy(product.weights))
    return std::nullopt;

  // With each call, the copy pays only if many rows share it, and the weights
  // are not small and in order already.
  if (!isConstant(product.weights.getSource())) {
    int64_t rows = 1;
    for (unsigned loop : llvm::seq(columns))
      if (!kernel.dependsOn(product.weights, kernel.getLoop(loop)))
        rows *= estimate(kernel.getExtent(loop));
    bool isInOrder =
        kernel.getStride(product.weights, kernel.getLoop(columns)) == 1;
    bool isNarrow = kernel.getExtent(columns).getBounds().max <= 128;
    if (rows < (isInOrder ? 24 : 4) || (isInOrder && isNarrow))
      return std::nullopt;
  }

  Schedule schedule = Scheduler(kernel, target, product.weights).run();
  if (schedule.vectorLoop != columns)
    return std::nullopt;
  return Packing{product.weights, schedule.loops[columns].tile};
}
