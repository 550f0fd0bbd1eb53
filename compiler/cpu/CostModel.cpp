// Costs are counted in instructions, and only their order matters much.

#include "compiler/cpu/CostModel.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace firn;
using namespace firn::cpu;

/// Instructions for a transcendental function, and for the sum of a vector.
static constexpr double mathCost = 16;
static constexpr double horizontalCost = 10;
/// The same for each of as many vectors as there are lanes, summed at once.
static constexpr double spreadCost = 3;

CostModel::CostModel(KernelAnalysis &kernel, const Target &target,
                     Operation *packed)
    : kernel(kernel), target(target), packed(packed) {
  for (Operation *access : kernel.accesses) {
    Value element =
        isa<StoreOp>(access) ? access->getOperand(0) : access->getResult(0);
    widestBytes = std::max(widestBytes, getElementBytes(element.getType()));
  }
  // Floats are widened to compute with, whatever they are stored as.
  kernel.update->walk([&](Operation *op) {
    for (Type type : op->getResultTypes())
      if (isa<FloatType>(type) && !isa<arith::ConstantOp>(op))
        widestBytes = std::max(widestBytes, getElementBytes(type));
  });
}

static int64_t estimateExtent(KernelAnalysis &kernel, Value loop) {
  return estimate(kernel.indices.get(loop).getAtom()->getExtent());
}

int64_t CostModel::getLanes(Value loop) {
  int64_t most = std::max<int64_t>(target.vectorBytes / widestBytes, 1);
  const Index &extent = kernel.indices.get(loop).getAtom()->getExtent();
  int64_t points = std::max<int64_t>(extent.getConstant().value_or(most), 1);
  return std::min(most, int64_t(llvm::PowerOf2Ceil(points)));
}

double CostModel::getUsedLanes(Value loop) {
  int64_t extent = estimateExtent(kernel, loop);
  return double(extent) / double(llvm::divideCeil(extent, getLanes(loop)));
}

double CostModel::getAccessCost(Operation *access, Value vectorLoop) {
  if (!vectorLoop || (access == packed &&
                      vectorLoop == kernel.getLoop(kernel.getNumLoops() - 1)))
    return 1;
  std::optional<Index> stride = kernel.getStride(access, vectorLoop);
  // A kernel does not know the bounds of its operands. A stride that is one
  // operand and no multiple of it is most likely the 0 or 1 of a broadcast.
  if (stride && (*stride == 0 || *stride == 1))
    return 1;
  if (stride && stride->getAtom() && isa<LoadOp>(access) &&
      cast<BlockArgument>(vectorLoop).getOwner()->getArguments().back() ==
          vectorLoop)
    return 2;
  if (stride && stride->getConstant() && isa<LoadOp>(access) &&
      std::abs(*stride->getConstant()) <= 4)
    return 1 + double(std::abs(*stride->getConstant()));
  // A gather goes through a vector of addresses, and a store extracts each
  // lane.
  return (stride && isa<LoadOp>(access) ? 1.25 : 2) * getUsedLanes(vectorLoop);
}

double CostModel::getCost(Operation &op, Value vectorLoop) {
  if (isa<LoadOp, StoreOp, CurrentOp>(op))
    return getAccessCost(&op, vectorLoop);
  if (isIndexArithmetic(&op) ||
      isa<arith::ConstantOp, YieldOp, scf::YieldOp>(op))
    return 0;
  if (isa<math::MathDialect>(op.getDialect()) && !isa<math::AbsFOp>(op))
    return mathCost;
  if (op.getNumRegions() == 0)
    return isa<arith::DivFOp>(op) ? mathCost / 2 : 1;

  double cost = 0;
  for (Region &region : op.getRegions())
    for (Operation &inner : region.getOps())
      cost += getCost(inner, vectorLoop);
  if (auto reduce = dyn_cast<ReduceOp>(op))
    for (Value loop : reduce.getBlock().getArguments())
      cost *= double(estimateExtent(kernel, loop));
  return cost;
}

static Value getLoopAlong(ReduceOp reduce) {
  Block &block = getInnermost(reduce).getBlock();
  return block.args_empty() ? nullptr : block.getArguments().back();
}

double CostModel::getCostAlong(ReduceOp reduce) {
  Value loop = getLoopAlong(reduce);
  if (!loop || !kernel.canJam(loop))
    return std::numeric_limits<double>::infinity();
  return getCost(*reduce, loop) / getUsedLanes(loop) + horizontalCost;
}

double CostModel::getCostSpread(ReduceOp reduce, Value vectorLoop) {
  Value along = getLoopAlong(reduce);
  if (!along || getLanes(along) != getLanes(vectorLoop) ||
      reduce.getContraction() || holds<CheckOp>(reduce))
    return HUGE_VAL;
  return (getCostAlong(reduce) - horizontalCost + spreadCost) *
         getUsedLanes(vectorLoop);
}

bool CostModel::isSpread(ReduceOp reduce, Value vectorLoop) {
  return getCostSpread(reduce, vectorLoop) < getCost(*reduce, vectorLoop);
}

int64_t CostModel::getLanesAlong(ReduceOp reduce) {
  bool pays = getCostAlong(reduce) < getCost(*reduce, nullptr);
  return pays ? getLanes(getLoopAlong(reduce)) : 1;
}

double CostModel::getCycles(std::optional<unsigned> vectorLoop) {
  double instructions = 0;
  for (Operation &op : kernel.update.getBlock()) {
    unsigned depth = kernel.getDepth(&op);
    Value loop = vectorLoop && *vectorLoop < depth ? kernel.getLoop(*vectorLoop)
                                                   : nullptr;
    double cost = getCost(op, loop);
    if (auto reduce = dyn_cast<ReduceOp>(op))
      cost = std::min(cost, loop ? getCostSpread(reduce, loop)
                                 : getCostAlong(reduce));
    if (loop)
      cost /= getUsedLanes(loop);
    for (unsigned outer : llvm::seq(depth))
      cost *= double(estimate(kernel.getExtent(outer)));
    instructions += cost;
  }
  // In a register tile, the loads of a product are shared and its sum is free.
  double sharing = kernel.contraction && vectorLoop ? 2.5 : 1;
  return instructions / target.arithmeticPerCycle / sharing;
}

//===----------------------------------------------------------------------===//
// Register tiles
//===----------------------------------------------------------------------===//

/// The cycles for one term of each sum of a tile.
static double getStepCycles(RegisterTile tile, const TileProblem &problem,
                            const Target &target) {
  auto sums = double(tile.rows * tile.vectors);
  double loads = double(tile.vectors) +
                 (problem.broadcastsRows ? double(tile.rows) : sums / 2);
  int64_t stepBytes = tile.vectors * target.vectorBytes;
  // Small weights all pass for each tile of rows; of large ones, one panel
  // does.
  int64_t allBytes = problem.vectors * target.vectorBytes * problem.depth;
  int64_t passing = allBytes > target.getResidentBytes()
                        ? stepBytes * problem.depth
                        : allBytes;
  double streaming =
      passing > target.l1Bytes ? double(stepBytes) / target.l2BytesPerCycle : 0;
  double perCycle =
      target.arithmeticPerCycle * (problem.isPaired ? pairedSpeed : 1);
  double bound =
      std::max({sums / perCycle, loads / target.loadsPerCycle, streaming});
  // What does not set the bound still costs a little, and so does starting a
  // tile.
  return bound + 0.05 * (loads + streaming + target.sumLatency) +
         (16 + (problem.isPaired ? 8 + sums : 0)) / double(problem.depth);
}

/// The cost of `count` things in whole tiles of `width`, and one of the rest.
static double sumOverTiles(int64_t count, int64_t width,
                           function_ref<double(int64_t)> getCost) {
  auto [whole, rest] = std::div(count, width);
  return double(whole) * getCost(width) + (rest ? getCost(rest) : 0);
}

double cpu::getRowCycles(RegisterTile tile, const TileProblem &problem,
                         const Target &target) {
  auto getBandCycles = [&](int64_t rows) {
    return sumOverTiles(problem.vectors, tile.vectors, [&](int64_t vectors) {
      return getStepCycles({rows, vectors}, problem, target);
    });
  };
  // A run-time size is most often a batch, and that is most often small.
  constexpr std::array sizes{1, 2, 3, 4, 5, 6, 7, 8, 16, 32, 64, 128, 256};
  double cycles = 0;
  for (int64_t size : sizes) {
    int64_t rows = estimate(problem.rows, size);
    cycles += sumOverTiles(rows, tile.rows, getBandCycles) / double(rows);
  }
  return cycles * double(problem.depth) / sizes.size();
}

RegisterTile cpu::chooseRegisterTile(const TileProblem &problem,
                                     const Target &target) {
  constexpr int64_t maxVectors = 8;
  RegisterTile best{1, problem.fixedVectors.value_or(1)};
  for (int64_t vectors = 1; vectors <= std::min(maxVectors, problem.vectors);
       ++vectors)
    for (int64_t rows = 1;
         rows <= std::min(problem.maxRows, estimate(problem.rows)); ++rows) {
      // Besides the sums, a step holds a vector of weights for each column and
      // the operands that it uses again.
      int64_t held = problem.isPaired         ? 3 * vectors + 5
                     : rows == 1              ? 2
                     : problem.broadcastsRows ? vectors + 1
                                              : vectors * 2 * problem.taps;
      RegisterTile tile{rows, vectors};
      if (vectors == problem.fixedVectors.value_or(vectors) &&
          rows * vectors + held <= target.vectorRegisters &&
          getRowCycles(tile, problem, target) <
              getRowCycles(best, problem, target))
        best = tile;
    }
  return best;
}
