// Cuts a long reduction with few results into chunks, whose partial results a
// second reduction combines. Chunks run on different threads, keep the operands
// of a contraction in cache, and make a long sum more accurate. Their size
// depends on the shapes alone, so results do not vary with the threads.

#include "dialects/firn/Constness.h"
#include "dialects/firn/DeadCode.h"
#include "passes/Passes.h"
#include "passes/fusion/SplitReduction.h"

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
/// Fewer chunks pay for a contraction that has no constant weights to stream in
/// panels, such as the gradient of a filter.
static constexpr int64_t minChunks = 8, minChunksWithoutWeights = 4;
static constexpr int64_t maxPartialResults = int64_t(1) << 22;
/// A reduction of run-time length may be short, which wastes the second launch.
static constexpr int64_t maxResultsAtRunTime = 4;

/// How many steps of the reduction's first loop make a chunk; none if it is
/// better left whole.
static std::optional<Chunks> chooseChunk(ReduceOp reduce, const Index &steps,
                                         int64_t results,
                                         const DenseSet<Value> &constants) {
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
  bool hasWeights = false;
  reduce->walk(
      [&](LoadOp load) { hasWeights |= constants.contains(load.getSource()); });
  int64_t least =
      contracts && !hasWeights ? minChunksWithoutWeights : minChunks;
  bool pays = steps.getConstant() ? (steps - least * chunk).isNonNegative()
                                  : results <= maxResultsAtRunTime;
  return pays ? std::optional(Chunks{chunk}) : std::nullopt;
}

namespace {
struct SplitReductions : firn::impl::SplitReductionsBase<SplitReductions> {
  void runOnOperation() override {
    SmallVector<ReduceOp> reductions;
    getOperation().walk([&](UpdateOp update) {
      llvm::append_range(reductions, update.getBlock().getOps<ReduceOp>());
    });
    DenseSet<Value> constants = findConstants(getOperation().front());
    for (ReduceOp reduce : reductions)
      if (!reduce.getStaticExtents().empty())
        splitReduction(reduce, reduce.getBlock().getArgument(0),
                       [&](const Index &steps, int64_t results) {
                         return chooseChunk(reduce, steps, results, constants);
                       });
    eraseDeadCode(getOperation().front());
  }
};
} // namespace
