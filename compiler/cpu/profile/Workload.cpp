// Counts from the loops' extents. Guards are taken to hold everywhere.

#include "compiler/cpu/profile/Workload.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace firn;
using namespace firn::cpu;

Workload::Workload(func::FuncOp function)
    : function(function), kernel(getKernelUpdate(function)) {}

static void appendExtents(std::vector<int64_t> &extents, LoopsOp loops) {
  for (int64_t extent : loops.getStaticExtents())
    extents.push_back(ShapedType::isDynamic(extent) ? -1 : extent);
}

Site Workload::describe() {
  Site site{.kind = kernel.contraction ? Site::Contraction : Site::Kernel,
            .name = function.getName().str()};
  appendExtents(site.loops, kernel.update);
  ReduceOp first = kernel.contraction;
  kernel.update->walk<WalkOrder::PreOrder>([&](ReduceOp reduce) {
    first = first ? first : reduce;
    if (reduce->isAncestor(getInnermost(first)))
      appendExtents(site.reduced, reduce);
  });
  if (kernel.hasNarrowPairs())
    site.format = NumberFormat::BFloat16;
  else if (kernel.update.getType().getElementType().isF64())
    site.format = NumberFormat::Float64;
  return site;
}

Index Workload::evaluate(const Index &index, bool isLast) {
  Index::Substitution values;
  index.forEachAtom([&](const Atom &atom) {
    auto argument = dyn_cast_if_present<BlockArgument>(atom.value);
    if (atom.kind == Atom::Loop && isLast)
      values.try_emplace(&atom, evaluate(atom.getExtent(), isLast) - 1);
    else if (atom.isLeaf() &&
             !(argument && argument.getOwner() == &function.front()))
      values.try_emplace(&atom, 0);
  });
  return index.substitute(values);
}

Index Workload::countPoints(Operation *op, Value value) {
  Index points = 1;
  for (auto loops = op->getParentOfType<LoopsOp>(); loops;
       loops = loops->getParentOfType<LoopsOp>())
    for (const Atom *loop : kernel.indices.getLoops(loops))
      if (!value || kernel.dependsOn(value, loop->value))
        points *= evaluate(loop->getExtent(), /*isLast=*/true);
  return points;
}

Index Workload::countRuns() {
  Index points = product(kernel.indices.getExtents(kernel.update));
  return min(evaluate(points, /*isLast=*/true), Index(1));
}

static bool isFloatArithmetic(Operation *op) {
  return op->hasTrait<OpTrait::Elementwise>() && !isa<CastOpInterface>(op) &&
         isa<FloatType>(op->getResult(0).getType());
}

Index Workload::countFlops() {
  Index products, others;
  kernel.update->walk([&](Operation *op) {
    if (isFloatArithmetic(op))
      others += countPoints(op, op->getResult(0));
    auto reduce = dyn_cast<ReduceOp>(op);
    if (!reduce || !isa<FloatType>(reduce.getType()))
      return;
    Operation *yield = &getInnermost(reduce).getBlock().back();
    // The taps and the channels of a convolution are one contraction.
    if (reduce.getContraction() && !isInContraction(reduce))
      products += countPoints(yield);
    else if (yield->getParentOp() == reduce)
      others += countPoints(yield, yield->getOperand(0));
  });
  return (kernel.contraction ? 2 * products : others) * countRuns();
}

namespace {
/// Two bounds on the elements of a tensor that are touched.
struct Footprint {
  Index accesses;
  /// The least and the greatest offset.
  std::optional<Index> first, last;
  bool dependsOnData = false;
};
} // namespace

Index Workload::countBytes() {
  llvm::MapVector<Value, Footprint> footprints;
  for (Operation *access : kernel.accesses) {
    Footprint &footprint =
        footprints[isa<LoadOp>(access) ? access->getOperand(0)
                                       : kernel.update.getDestination()];
    footprint.accesses += countPoints(
        access, isa<LoadOp>(access) ? access->getResult(0) : Value());
    Index offset = kernel.indices.getOffset(access);
    footprint.dependsOnData |= offset.anyAtom([](const Atom &atom) {
      return atom.kind == Atom::Symbol && Value(atom.value).getDefiningOp();
    });
    for (bool isLast : {false, true}) {
      Index end = evaluate(offset, isLast);
      footprint.first = min(footprint.first.value_or(end), end);
      footprint.last = max(footprint.last.value_or(end), end);
    }
  }

  Index bytes;
  for (auto &[tensor, footprint] : footprints) {
    auto type = cast<RankedTensorType>(tensor.getType());
    Index elements = footprint.accesses;
    if (!footprint.dependsOnData)
      elements = min(elements, footprint.last.value_or(0) -
                                   footprint.first.value_or(0) + 1);
    if (type.hasStaticShape())
      elements = min(elements, Index(type.getNumElements()));
    bytes += elements * getElementBytes(type.getElementType());
  }
  return bytes * countRuns();
}
