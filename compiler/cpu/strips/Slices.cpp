// All of this works on row-major offsets, so reshapes between nests cost
// nothing.

#include "compiler/cpu/strips/Slices.h"

#include "compiler/cpu/Schedule.h"

using namespace mlir;
using namespace firn;
using namespace firn::cpu;

static Shape getExtents(ArrayRef<const Atom *> loops) {
  return llvm::map_to_vector<4>(
      loops, [](const Atom *loop) { return loop->getExtent(); });
}

Nest::Nest(UpdateOp update, IndexAnalysis &indices, const Target &target)
    : update(update), loops(indices.getLoops(update)) {
  bool isStatic = true;
  update.getRegion().walk([&](Operation *op) {
    if (auto load = dyn_cast<LoadOp>(op))
      loads.emplace_back(load, indices.getOffset(op));
    if (isa<StoreOp>(op))
      stores.push_back(indices.getOffset(op));
    if (auto reduce = dyn_cast<ReduceOp>(op))
      isStatic &= reduce.getDynamicExtents().empty();
  });
  if (loops.empty() || !isStatic || !update.getOrdered().empty() ||
      holds<CheckOp>(update) ||
      ShapedType::isDynamicShape(update.getStaticExtents().drop_front()))
    return;

  KernelAnalysis kernel(update);
  hasHoistedCode = kernel.getHoistedDepth() < loops.size();
  isContraction = kernel.contraction != nullptr;
  outsideTiles = std::max<int64_t>(std::ssize(loops) - 2, 1);
  // The guards of a padded row fold only if the row is whole.
  bool cutsRows =
      loops.size() > 2 && !kernel.isGuarded(kernel.getLoop(outsideTiles));
  cuttable = std::min(outsideTiles + cutsRows, kernel.getHoistedDepth());
  // Packed weights are read a whole panel at a time.
  if (loops.size() == 1 && update->hasAttr(panelAttr))
    cuttable = 0;
  const Index &first = kernel.getExtent(0);
  cycles = chooseSchedule(kernel, target).cycles *
           double(estimate(first, /*guess=*/1)) / double(estimate(first));
}

std::optional<Slice> Slice::get(const Nest &nest, ArrayRef<const Atom *> loops,
                                unsigned depth, const Index &first,
                                int64_t length, AtomTable &atoms) {
  Shape extents = getExtents(loops.take_front(depth));
  // With run-time sizes there is no strip, or there are at least these points.
  int64_t points = estimate(product(extents), /*guess=*/1);
  if (length > points || product(extents).getTerms().size() != 1)
    return std::nullopt;
  Slice slice{&nest, llvm::to_vector(loops),     depth,
              first, &atoms.addLoop({}, length), Index::Substitution()};
  slice.share = double(length) / double(points);
  Shape at = delinearize(first + Index(*slice.point), extents);
  if (depth > nest.outsideTiles && !at.back().getStride(*slice.point))
    return std::nullopt;
  for (auto [loop, index] : llvm::zip(loops, at))
    slice.outer[loop] = index;
  return slice;
}

std::optional<Span> cpu::findSpan(const Slice &slice, const Index &offset,
                                  const Atom &strip) {
  SmallVector<Index::Term> base, rest;
  Index sliced = offset.substitute(slice.outer);
  for (const Index::Term &term : sliced.getTerms()) {
    bool varies = Index(term).anyAtom([&](const Atom &atom) {
      return &atom != &strip && atom.isLeaf() &&
             (atom.kind == Atom::Loop ||
              getNest(Value(atom.value).getParentBlock()->getParentOp()));
    });
    (varies || term.factors.empty() ? rest : base).push_back(term);
  }
  Bounds bounds = Index(rest).getBounds();
  if (!llvm::isInt<32>(bounds.min) || !llvm::isInt<32>(bounds.max))
    return std::nullopt;
  return Span{Index(base), bounds};
}

/// How many elements each point of the first `depth` loops has to itself, if
/// the points write the result in order.
static std::optional<int64_t> getRunLength(const Nest &nest, unsigned depth) {
  ArrayRef<const Atom *> outer = ArrayRef(nest.loops).take_front(depth);
  std::optional<Index> stride = nest.stores[0].getStride(*outer.back());
  int64_t run = stride ? stride->getConstant().value_or(0) : 0;
  Index start = linearize(llvm::map_to_vector(
                              outer, [](const Atom *at) { return Index(*at); }),
                          getExtents(outer)) *
                run;
  for (const Index &offset : nest.stores)
    if (Bounds within = (offset - start).getBounds();
        within.min < 0 || within.max >= run)
      return std::nullopt;
  return run;
}

std::optional<Slice> cpu::findSliceFor(const Nest &producer, const Span &span,
                                       AtomTable &atoms) {
  std::optional<Slice> best;
  if (producer.stores.empty())
    return best;
  for (unsigned depth = 1; depth <= producer.cuttable; ++depth) {
    std::optional<int64_t> run = getRunLength(producer, depth);
    if (!run)
      break;
    Index begin = span.base + span.bounds.min;
    int64_t before = floorMod(begin, *run).getConstant().value_or(*run - 1);
    int64_t length = (before + span.bounds.max - span.bounds.min) / *run + 1;
    // At the ends, where guards keep the loads inside, the slice moves inwards.
    Index points =
        product(getExtents(ArrayRef(producer.loops).take_front(depth)));
    Index first = max(min(floorDiv(begin, *run), points - length), Index(0));
    std::optional<Slice> slice =
        Slice::get(producer, producer.loops, depth, first, length, atoms);
    if (!slice || (best && best->elements <= length * *run))
      continue;
    slice->firstElement = first * *run;
    slice->elements = length * *run;
    best = slice;
  }
  return best;
}
