// Lists the selected elements, and then gathers them.

#include "passes/lower/rules/Selection.h"

#include "passes/lower/RuleTable.h"
#include "passes/lower/rules/CheckedIndices.h"

using namespace firn;

Selection::Selection(const Tensor &mask) : shape(mask.getShape()) {
  Index size = mask.getCount();
  if (size.getConstant() && size.getBounds().max <= maxSmallElements) {
    Shape known;
    auto read = [&](int64_t offset) {
      std::optional<int64_t> isSet = mask.at(offset).getInteger();
      if (isSet == 1)
        known.push_back(offset);
      return isSet.has_value();
    };
    if (llvm::all_of(llvm::seq(size.getBounds().max), read)) {
      positions = fromIndices(known, dtype::int64());
      count = known.size();
      return;
    }
  }
  Tensors found = callRuntime("firn_rt_find_true", {mask, Scalar(size)},
                              {uninitialized(size + 1, dtype::int64()),
                               uninitialized({}, dtype::int64())});
  positions = found[0];
  count = max(toIndex(found[1].at(0)), Index(0));
}

Tensor
Selection::collect(Indices slice, DType type,
                   llvm::function_ref<Scalar(Indices, Indices)> element) const {
  return map(join({count, slice}), [&](Indices at) {
    Index offset = max(toIndex(positions(at[0])), Index(0));
    return convert(element(delinearize(offset, shape), at.drop_front()), type);
  });
}

Tensor Selection::collect(const Tensor &x) const {
  Shape slice = checkPrefix(x.getShape(), shape, "the data");
  return collect(slice, x.getType(), [&](Indices at, Indices within) {
    return x.at(linearize(join({at, within}), join({shape, slice})));
  });
}
