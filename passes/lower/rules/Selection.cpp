// Stream compaction: a scan numbers the selected elements, a scatter moves
// them.

#include "passes/lower/rules/Selection.h"

#include "passes/lower/RuleTable.h"
#include "passes/lower/rules/Accumulators.h"
#include "passes/lower/rules/CheckedIndices.h"

using namespace firn;

Selection::Selection(const Tensor &mask) : mask(mask) {
  DType counter = getCounterType(mask.getCount());
  auto ones = [&] { return convert(toVector(mask), counter); };
  count = max(toIndex(reduceSum(ones(), /*axes=*/0, DropDims).at(0)), Index(0));
  ordinals = reshape(scan(Reduction::Sum, ones(), /*axis=*/0), mask.getShape());
}

Tensor
Selection::collect(Indices slice, DType type,
                   llvm::function_ref<Scalar(Indices, Indices)> element) const {
  return update(uninitialized(join({count, slice}), type),
                join({mask.getShape(), slice}), /*ordered=*/{},
                [&](Indices all, Destination &out) {
                  Indices at = all.take_front(mask.getRank());
                  Indices within = all.take_back(slice.size());
                  out.onlyIf(mask(at), [&] {
                    out.store(join({toIndex(ordinals(at)) - 1, within}),
                              element(at, within));
                  });
                });
}

Tensor Selection::collect(const Tensor &x) const {
  Shape slice = checkPrefix(x.getShape(), mask.getShape(), "the data");
  return collect(slice, x.getType(), [&](Indices at, Indices within) {
    return x(join({at, within}));
  });
}
