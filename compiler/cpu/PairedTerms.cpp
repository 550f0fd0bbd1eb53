// The inner loops of contractions that take two terms with one product: pairs
// of bfloat16, and the pairs that PairProducts.cpp has prepared.

#include "compiler/cpu/ReductionEmitter.h"
#include "compiler/cpu/Schedule.h"

using namespace mlir;
using namespace firn;
using namespace firn::cpu;

bool ReductionEmitter::takesNarrowPairs(Points points) {
  const Mask &mask = points[0]->mask;
  return builder.target.multipliesBFloat16 && op == tile.kernel.contraction &&
         mask.lanes * getElementBytes(op.getType()) ==
             builder.target.vectorBytes &&
         !mask.guard && tile.kernel.update->hasAttr(panelAttr) &&
         tile.kernel.hasNarrowPairs();
}

/// Two terms of bfloat16 are read as one word, and summed by one instruction. A
/// panel is whole, so its lanes need no mask.
void ReductionEmitter::emitNarrowPairs(ReduceOp reduce, Points points) {
  Block &body = reduce.getBlock();
  Product product = tile.kernel.findProduct();
  auto indexOps =
      llvm::filter_to_vector(llvm::make_pointer_range(body), isIndexArithmetic);
  Type word = builder.getI32Type(),
       words = VectorType::get(points[0]->mask.lanes, word);
  auto step = [&](const Index &pair) {
    tile.prefetcher.step();
    tile.prefetcher.step();
    for (Point *point : points) {
      point->indices[body.getArguments().back()] = 2 * pair;
      tile.emitOps(indexOps, point);
      Value inputs = tile.loadAs(product.other, *point, word);
      builder.accumulateNarrow(sums[point][part], inputs,
                               tile.loadAs(product.weights, *point, words));
    }
  };
  int64_t pairs = reduce.getStaticExtents().back() / 2, rounds = pairs / parts;
  loop(0, rounds, points, [&](const Index &round) {
    for (part = 0; part < parts; ++part)
      step(round * parts + part);
  });
  for (part = 0; rounds * parts + part < pairs; ++part)
    step(rounds * parts + part);
  part = 0;
}

/// Adds a term from each third of the sums.
void ReductionEmitter::emitRound(const Index &round, int64_t third) {
  TermShape term(op.getBlock(), op.getKind());
  auto ops = llvm::filter_to_vector(
      llvm::make_pointer_range(op.getBlock().without_terminator()),
      [&](Operation *inner) { return inner != term.product; });
  auto getFactors = [&](Point *point, int64_t part) {
    point->indices[op.getBlock().getArgument(0)] = round + part * third;
    tile.emitOps(ops, point);
    Value left = tile.get(*point, term.product.getLhs());
    return std::pair(left, tile.get(*point, term.product.getRhs()));
  };
  for (int step = 0; step < 3; ++step)
    tile.prefetcher.step();
  // The two products of a sum are half a tile apart, so that neither waits.
  for (auto [number, point] : llvm::enumerate(all)) {
    auto [x0, w0] = getFactors(point, 0);
    auto [x1, w1] = getFactors(point, 1);
    Value first = builder.apply<arith::AddFOp>(x0, w1);
    builder.accumulate(sums[point][0], first,
                       builder.apply<arith::AddFOp>(x1, w0));
    int64_t vectors = std::ssize(all) / point->rows;
    Point *other = all[(number + point->rows / 2 * vectors) % all.size()];
    auto [x2, w2] = getFactors(other, 2);
    builder.accumulate(sums[other][0], x2, w2);
  }
}

/// Sums what can be paired, unless a correction of the tile forbids it. Returns
/// the first term that is left.
Index ReductionEmitter::emitPairs() {
  auto addUp = [&](auto values) {
    Value total;
    for (Value value : values)
      total = total ? builder.apply<arith::AddFOp>(total, value) : value;
    return total;
  };
  auto getCorrections = [&](Point *point) {
    return llvm::map_to_vector(op.getCorrections(), [&](Value correction) {
      return tile.get(*point, correction);
    });
  };
  SetVector<Value> distinct;
  for (Point *point : all)
    distinct.insert_range(getCorrections(point));
  Value total = addUp(llvm::concat<const Value>(
      llvm::make_filter_range(distinct, std::not_fn(isVector)),
      llvm::make_filter_range(distinct, isVector)));
  // Lanes that are off hold zeros, or a copy of one that is on.
  Value isAllowed = builder.invert(builder.any(
      arith::CmpFOp::create(builder, arith::CmpFPredicate::UNO, total, total)));

  int64_t third = op.getStaticExtents()[0] / 3;
  branch(isAllowed, all, [&] {
    for (Point *point : all)
      sums[point][0] = addUp(getCorrections(point));
    loop(0, third, all, [&](const Index &round) { emitRound(round, third); });
  });
  return tile.makeSymbol(
      builder.apply<arith::SelectOp>(isAllowed, builder.getInteger(3 * third),
                                     builder.getInteger(0)),
      {0, 3 * third});
}
