// Cuts a long reduction with few results into chunks, whose partial results a
// second reduction combines. Chunks run on different threads, keep the operands
// of a contraction in cache, and make a long sum more accurate. Their size
// depends on the shapes alone, so results do not vary with the threads.

#include "dialects/firn/Constness.h"
#include "dialects/firn/DeadCode.h"
#include "dialects/firn/IndexAnalysis.h"
#include "passes/Passes.h"

namespace firn {
#define GEN_PASS_DEF_SPLITREDUCTIONS
#include "passes/Passes.h.inc"
} // namespace firn

using namespace mlir;
using namespace firn;

namespace {
struct Limits {
  int64_t termsInChunk, maxResults, maxChunks;
};
} // namespace

/// A few hundred columns of each operand of a chunk fit the second cache.
static constexpr Limits forContractions{1024, int64_t(1) << 20, 4096};
/// With more results, threads have enough to share as it is.
static constexpr Limits forOthers{4096, 256, 256};
static constexpr int64_t minChunks = 8;
static constexpr int64_t maxPartialResults = int64_t(1) << 22;
/// A reduction of run-time length may be short, which wastes the second launch.
static constexpr int64_t maxResultsAtRunTime = 4;

/// The ops of the nest's body that `reduce` needs, and the loops that they use.
static void findInputs(ReduceOp reduce, SetVector<Operation *> &ops,
                       DenseSet<Value> &loops) {
  Block *body = reduce->getBlock();
  ops.insert(reduce);
  for (size_t next = 0; next < ops.size(); ++next) {
    for (Value value : getInputs(ops[next]))
      if (value.getParentBlock() == body && value.getDefiningOp())
        ops.insert(value.getDefiningOp());
      else if (value.getParentBlock() == body)
        loops.insert(value);
  }
}

/// How many steps of the reduction's first loop make a chunk; none if it is
/// better left whole.
static std::optional<Index> chooseChunk(ReduceOp reduce, const Index &steps,
                                        int64_t results) {
  // A run-time size inside counts as 1, which errs towards longer chunks.
  int64_t termsInStep = 1;
  bool contracts = false;
  reduce->walk([&](ReduceOp inner) {
    contracts |= inner.getContraction();
    for (int64_t extent : inner.getStaticExtents().drop_front(inner == reduce))
      termsInStep *= std::max<int64_t>(extent, 1);
  });
  const Limits &limits = contracts ? forContractions : forOthers;
  int64_t chunks = std::min(limits.maxChunks, maxPartialResults / results);
  if (results > limits.maxResults)
    return std::nullopt;
  Index chunk =
      max(ceilDiv(steps, chunks),
          Index(llvm::divideCeilSigned(limits.termsInChunk, termsInStep)));
  bool pays = steps.getConstant() ? (steps - minChunks * chunk).isNonNegative()
                                  : results <= maxResultsAtRunTime;
  return pays ? std::optional(chunk) : std::nullopt;
}

static void split(UpdateOp update, ReduceOp reduce) {
  SetVector<Operation *> needed;
  DenseSet<Value> usedLoops;
  findInputs(reduce, needed, usedLoops);
  IndexAnalysis indices;
  Shape loops, extents;
  for (const Atom *loop : indices.getLoops(update))
    if (usedLoops.contains(loop->value)) {
      loops.push_back(Index(*loop));
      extents.push_back(loop->getExtent());
    }
  std::optional<int64_t> results = product(extents).getConstant();
  if (!results || *results == 0 || reduce.getStaticExtents().empty() ||
      llvm::any_of(needed, holds<CurrentOp, StoreOp>))
    return;
  Index steps = indices.getExtents(reduce)[0];
  if (steps.anyAtom([&](const Atom &atom) {
        return atom.value &&
               Value(atom.value).getParentBlock() == &update.getBlock();
      }))
    return;
  std::optional<Index> chunk = chooseChunk(reduce, steps, *results);
  if (!chunk)
    return;

  // The partial results are [chunk, the loops that the reduction varies with].
  ImplicitLocOpBuilder builder(reduce.getLoc(), update);
  auto emit = [&](const Index &index) { return emitIndex(builder, index); };
  chunk = indices.get(emit(*chunk));
  Shape shape{indices.get(emit(ceilDiv(steps, *chunk)))};
  llvm::append_range(shape, extents);
  MixedIndices sizes(shape, emit);
  auto addLoops = [&](LoopsOp op) {
    Block *block = builder.createBlock(&op->getRegion(0));
    for ([[maybe_unused]] int64_t extent : op.getStaticExtents())
      block->addArgument(builder.getIndexType(), op.getLoc());
    return indices.get(block->getArguments());
  };
  auto partials =
      UpdateOp::create(builder,
                       tensor::EmptyOp::create(builder, sizes.constants,
                                               reduce.getType(), sizes.values),
                       sizes.values, sizes.constants);
  Shape at = addLoops(partials);

  IRMapping mapping;
  for (auto [loop, index] : llvm::zip(loops, llvm::drop_begin(at)))
    mapping.map(loop.getAtom()->value, emit(index));
  for (Operation &op : update.getBlock())
    if (needed.contains(&op))
      builder.clone(op, mapping);
  auto part = cast<ReduceOp>(mapping.lookup(reduce.getOperation()));
  StoreOp::create(builder, part, emit(linearize(at, shape)));

  builder.setInsertionPoint(part);
  Shape partExtents = indices.getExtents(part);
  partExtents[0] = min(*chunk, steps - at[0] * *chunk);
  MixedIndices bounds(partExtents, emit);
  part.setStaticExtents(bounds.constants);
  part.getDynamicExtentsMutable().assign(bounds.values);
  builder.setInsertionPointToStart(&part.getBlock());
  Value step = part.getBlock().getArgument(0);
  auto shifted = arith::AddIOp::create(builder, emit(at[0] * *chunk), step);
  step.replaceAllUsesExcept(shifted, shifted);

  builder.setInsertionPoint(reduce);
  auto total = ReduceOp::create(builder, reduce.getType(), reduce.getKind(),
                                sizes.values, sizes.constants[0],
                                /*contraction=*/false, /*corrections=*/{});
  at = addLoops(total);
  llvm::append_range(at, loops);
  YieldOp::create(
      builder, LoadOp::create(builder, partials, emit(linearize(at, shape))));
  reduce.replaceAllUsesWith(total.getResult());
  reduce.erase();
}

namespace {
struct SplitReductions : firn::impl::SplitReductionsBase<SplitReductions> {
  void runOnOperation() override {
    SmallVector<ReduceOp> reductions;
    getOperation().walk([&](UpdateOp update) {
      llvm::append_range(reductions, update.getBlock().getOps<ReduceOp>());
    });
    for (ReduceOp reduce : reductions)
      split(cast<UpdateOp>(reduce->getParentOp()), reduce);
    eraseDeadCode(getOperation().front());
  }
};
} // namespace
