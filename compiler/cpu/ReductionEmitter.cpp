// The loops and the terms of a reduction.

#include "compiler/cpu/ReductionEmitter.h"

#include "compiler/cpu/Arithmetic.h"
#include "compiler/cpu/Schedule.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace firn;
using namespace firn::cpu;

/// The longest loop that is unrolled: the taps of the widest common filter.
static constexpr int64_t maxUnrolledExtent = 11;
/// The most terms that unrolling may put in a row.
static constexpr int64_t maxUnrolledTerms = 1024;

ReductionEmitter::ReductionEmitter(TileEmitter &tile, ReduceOp op,
                                   Points points)
    : tile(tile), builder(tile.builder), op(op), innermost(getInnermost(op)),
      all(points) {
  if (points[0]->mask.lanes == 1)
    lanesAlong = getLanesAlong(op, tile.kernel, builder.target);
  ArrayRef<int64_t> extents = innermost.getStaticExtents();
  int64_t steps = extents.empty() ? 1
                  : ShapedType::isDynamic(extents.back())
                      ? maxUnrolledTerms
                      : extents.back() / lanesAlong;
  auto wanted =
      int64_t(builder.target.sumLatency * builder.target.arithmeticPerCycle);
  int64_t room = builder.target.vectorRegisters / 2;
  while (parts * std::ssize(points) < wanted &&
         2 * parts * std::ssize(points) <= room && 4 * parts <= steps &&
         parts < (op.getContraction() ? 8 : 4))
    parts *= 2;
}

//===----------------------------------------------------------------------===//
// Control flow that carries the sums
//===----------------------------------------------------------------------===//

Values ReductionEmitter::getSums(Points points) {
  Values values;
  for (Point *point : points)
    llvm::append_range(values, sums[point]);
  return values;
}

void ReductionEmitter::setSums(Points points, ValueRange values) {
  for (auto [number, point] : llvm::enumerate(points))
    sums[point] = values.slice(number * parts, parts);
}

void ReductionEmitter::branch(Value condition, Points points,
                              function_ref<void()> then,
                              function_ref<void()> otherwise) {
  Values before = getSums(points);
  auto run = [&](function_ref<void()> side) {
    setSums(points, before);
    if (side)
      side();
    return getSums(points);
  };
  setSums(points, tile.branch(
                      condition, [&] { return run(then); },
                      [&] { return run(otherwise); }));
}

void ReductionEmitter::loop(const Index &begin, const Index &end, Points points,
                            function_ref<void(const Index &)> body) {
  setSums(points, tile.loop(begin, end, getSums(points),
                            [&](const Index &index, ValueRange carried) {
                              setSums(points, carried);
                              body(index);
                              return getSums(points);
                            }));
}

//===----------------------------------------------------------------------===//
// Loops
//===----------------------------------------------------------------------===//

void ReductionEmitter::emitLoops(ReduceOp reduce, unsigned depth,
                                 Points points) {
  Block &body = reduce.getBlock();
  if (depth == body.getNumArguments())
    return emitTerms(body, points);
  Index extent = tile.getExtents(reduce, *points[0])[depth];
  bool isInnermost = reduce == innermost && depth + 1 == body.getNumArguments();
  if (isInnermost && takesNarrowPairs(points))
    return emitNarrowPairs(reduce, points);
  if (isInnermost && (lanesAlong > 1 || parts > 1))
    return emitInnermostLoop(reduce, extent, points);

  Value argument = body.getArgument(depth);
  auto step = [&](const Index &index) {
    for (Point *point : points)
      point->indices[argument] = index;
    emitLoops(reduce, depth + 1, points);
  };
  // Unrolled, a short innermost loop shares loads between its steps, and the
  // taps of a tile at the border have guards that fold.
  int64_t count = extent.getConstant().value_or(maxUnrolledTerms);
  bool foldsGuards =
      tile.peeledLoop && tile.kernel.isGuarded({tile.peeledLoop, argument});
  if ((!isInnermost && !foldsGuards) || count > maxUnrolledExtent ||
      count * copies * std::ssize(points) > maxUnrolledTerms)
    return loop(0, extent, points, step);
  llvm::SaveAndRestore unrolled(copies, copies * count);
  LoadOp shared = findBroadcast(points);
  // With vectors of inputs, as in a depthwise convolution, a point takes all
  // its terms before the next, so that only a window of them is in registers.
  if (isInnermost && !shared && op == tile.kernel.contraction &&
      (!TermShape(body, op.getKind()).guard || hasPeeledRows(*points[0]))) {
    for (Point *point : points)
      for (int64_t index : llvm::seq(count)) {
        point->indices[argument] = index;
        emitTerms(body, point);
      }
    return;
  }
  if (!shared) {
    for (int64_t index : llvm::seq(count))
      step(index);
    return;
  }
  // A broadcast is read again by each tap: kept, it would push the sums out of
  // their registers.
  Value source = shared.getSource(), pointer = points[0]->values.at(source);
  auto aim = [&](Value to) {
    for (Point *point : points)
      point->values[source] = to;
  };
  for (int64_t index : llvm::seq(count)) {
    if (index > 0 && overlaps(shared, argument, *points[0]))
      aim(builder.disguise(pointer));
    step(index);
  }
  aim(pointer);
}

/// The operand of a contraction that all lanes share; null if there is none.
LoadOp ReductionEmitter::findBroadcast(Points points) {
  KernelAnalysis &kernel = tile.kernel;
  Value loop = points[0]->vectorLoop;
  if (op != kernel.contraction || !loop || lanesAlong > 1)
    return nullptr;
  LoadOp other =
      kernel.findProduct(cast<BlockArgument>(loop).getArgNumber()).other;
  return other && !kernel.dependsOn(other, loop) ? other : nullptr;
}

/// Whether the steps of `loop` reach what `load` reads in the tile's next row.
bool ReductionEmitter::overlaps(LoadOp load, Value loop, const Point &point) {
  if (!point.rowLoop)
    return false;
  std::optional<Index> step = tile.kernel.getStride(load, loop),
                       row = tile.kernel.getStride(load, point.rowLoop);
  const Index &steps = tile.kernel.indices.get(loop).getAtom()->getExtent();
  return step && row && (*step * (steps - 1) - *row).isNonNegative();
}

/// Deals the steps out to the partial sums in turn.
void ReductionEmitter::emitInnermostLoop(ReduceOp reduce, const Index &extent,
                                         Points points) {
  Value argument = reduce.getBlock().getArguments().back();
  auto step = [&](const Index &number, const std::optional<Index> &end) {
    SmallVector<Mask> masks =
        llvm::map_to_vector(points, [](Point *p) { return p->mask; });
    for (Point *point : points) {
      point->indices[argument] = number;
      if (lanesAlong > 1)
        tile.bindLanes(*point, argument, number * lanesAlong, lanesAlong, end);
    }
    emitTerms(reduce.getBlock(), points);
    for (auto [point, mask] : llvm::zip(points, masks))
      point->mask = mask;
  };

  Index rounds = floorDiv(extent, parts * lanesAlong);
  loop(0, rounds, points, [&](const Index &round) {
    for (part = 0; part < parts; ++part)
      step(round * parts + part, std::nullopt);
    part = 0;
  });
  Index steps = ceilDiv(extent, lanesAlong);
  if (!extent.getConstant())
    return loop(rounds * parts, steps, points,
                [&](const Index &number) { step(number, extent); });
  for (; rounds * parts + part != steps; ++part)
    step(rounds * parts + part, extent);
  part = 0;
}

//===----------------------------------------------------------------------===//
// Terms
//===----------------------------------------------------------------------===//

/// A pool's rule lifts NaN to a constant, which leaves one instruction.
Value ReductionEmitter::combine(Value sum, Value term, Value original) {
  auto select = original.getDefiningOp<arith::SelectOp>();
  auto test =
      select ? select.getCondition().getDefiningOp<arith::CmpFOp>() : nullptr;
  APFloat least(0.0);
  if (op.getKind() != arith::AtomicRMWKind::maximumf || !test ||
      test.getPredicate() != arith::CmpFPredicate::OLT ||
      test.getRhs() != select.getTrueValue() ||
      !matchPattern(select.getFalseValue(), m_ConstantFloat(&least)) ||
      least.isNaN())
    return emitCombination(builder, op.getKind(), sum, term);
  return emitMaximumOfNumbers(builder, sum, term);
}

void ReductionEmitter::add(Point &point, const TermShape &term) {
  Value &sum = sums[&point][part];
  arith::MulFOp product = term.product;
  Value next = product
                   ? builder.multiplyAdd(tile.get(point, product.getLhs()),
                                         tile.get(point, product.getRhs()), sum)
                   : combine(sum, tile.get(point, term.value), term.value);
  // Lanes past the end of a tile are never stored, but those past the end of
  // the reduction would be summed.
  Value runs =
      lanesAlong > 1 ? emitCondition(builder, point.mask) : point.mask.guard;
  sum = runs ? builder.apply<arith::SelectOp>(runs, next, sum) : next;
}

void ReductionEmitter::emitTerms(Block &block, Points points) {
  TermShape term(block, op.getKind());
  SmallVector<Operation *> ops;
  for (Operation &inner : block.without_terminator())
    if (&inner != term.nested && &inner != term.guard && &inner != term.product)
      ops.push_back(&inner);
  if (!term.nested && !term.guard) {
    if (op == tile.kernel.contraction && points[0] == all[0])
      tile.prefetcher.step();
    return tile.emitOps(ops, points, [&](Point &point) { add(point, term); });
  }
  tile.emitOps(ops, points);
  if (term.nested)
    emitLoops(term.nested, 0, points);
  else
    emitGuarded(term.guard, points);
}

void ReductionEmitter::emitGuarded(scf::IfOp guard, Points points) {
  Block &terms = *guard.thenBlock();
  SmallVector<Point *> taking;
  llvm::MapVector<Value, SmallVector<Point *>> groups;
  Value yes = builder.getBool(true), everywhere = yes;
  for (Point *point : points) {
    Value condition = tile.get(*point, guard.getCondition());
    if (matchPattern(condition, m_Zero()))
      continue;
    if (isVector(condition)) {
      tile.predicate(*point, condition, [&] { emitTerms(terms, point); });
      continue;
    }
    condition = matchPattern(condition, m_One()) ? yes : condition;
    if (groups[condition].empty())
      everywhere = builder.apply<arith::AndIOp>(everywhere, condition);
    groups[condition].push_back(point);
    taking.push_back(point);
  }
  if (taking.empty())
    return;

  // Away from the border the whole tile takes the term, and stays one tile.
  branch(
      everywhere, taking, [&] { emitTerms(terms, taking); },
      [&] {
        if (groups.size() > 1)
          for (auto &[condition, group] : groups)
            branch(condition, group, [&] { emitTerms(terms, group); });
      });
}

Values ReductionEmitter::run() {
  Value identity = arith::getIdentityValue(op.getKind(), op.getType(), builder,
                                           builder.getLoc());
  if (int64_t lanes = std::max(lanesAlong, all[0]->mask.lanes); lanes > 1)
    identity = builder.broadcast(identity, lanes);
  setSums(all, Values(all.size() * parts, identity));
  if (op == tile.kernel.contraction)
    tile.prefetcher.fetchEpilogue(all);
  if (op.getCorrections().empty() || parts > 1 ||
      all[0]->mask.lanes * getElementBytes(op.getType()) !=
          builder.target.vectorBytes)
    emitLoops(op, 0, all);
  else
    loop(emitPairs(), op.getStaticExtents()[0], all, [&](const Index &index) {
      for (Point *point : all)
        point->indices[op.getBlock().getArgument(0)] = index;
      emitTerms(op.getBlock(), all);
    });

  Values results;
  for (Point *point : all) {
    Values &partial = sums[point];
    for (int64_t half = parts / 2; half > 0; half /= 2)
      for (int64_t number : llvm::seq(half))
        partial[number] = emitCombination(
            builder, op.getKind(), partial[number], partial[number + half]);
    results.push_back(partial[0]);
  }
  return results;
}

/// Runs the reduction for each lane of `point` as for a scalar, and combines
/// all their partial results at once.
static Value emitSpread(TileEmitter &tile, ReduceOp op, Point &point) {
  std::deque<Point> lanes;
  for (int64_t lane : llvm::seq(point.mask.active))
    lanes.push_back(tile.takeLane(point, lane, op));
  auto points = llvm::to_vector(llvm::make_pointer_range(lanes));
  // Half of the registers are left for the terms.
  Values partials;
  for (Points rest = points; !rest.empty();) {
    Points some = rest.take_front(tile.builder.target.vectorRegisters / 2);
    llvm::append_range(partials, ReductionEmitter(tile, op, some).run());
    rest = rest.drop_front(some.size());
  }
  partials.resize(point.mask.lanes, partials.back());
  return emitHorizontals(tile.builder, op.getKind(), partials);
}

void cpu::emitReduction(TileEmitter &tile, ReduceOp op, Points points) {
  const Target &target = tile.builder.target;
  int64_t lanes = points[0]->mask.lanes;
  if (lanes > 1 && !points[0]->mask.tail && !points[0]->mask.guard &&
      isSpread(op, points[0]->vectorLoop, tile.kernel, target) &&
      getLanesAlong(op, tile.kernel, target) == lanes) {
    for (Point *point : points)
      tile.bind(*point, op, emitSpread(tile, op, *point));
    return;
  }
  ReductionEmitter emitter(tile, op, points);
  for (auto [point, result] : llvm::zip(points, emitter.run()))
    tile.bind(*point, op,
              emitter.runsAlong()
                  ? emitHorizontal(tile.builder, op.getKind(), result)
                  : result);
}
