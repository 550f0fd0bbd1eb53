// Choices between sizes, as selects where they cannot be decided.

#include "passes/lower/rules/SizeChoices.h"

using namespace firn;

Index firn::choose(const Scalar &condition, const Index &a, const Index &b) {
  if (std::optional<int64_t> known = condition.getInteger())
    return *known ? a : b;
  return a == b ? a : toIndex(select(condition, a, b));
}

Index firn::wrapNegative(const Index &index, const Index &size) {
  return choose(index < 0, index + size, index);
}

Index firn::checkAxis(const Index &axis, int64_t rank) {
  require(Scalar(rank > 0).as(dtype::boolean()) & (axis >= -rank) &
              (axis < rank),
          "axis {} is out of range for a tensor of rank {}", {axis, rank});
  return TensorBuilder::get().failed() ? 0 : wrapNegative(axis, rank);
}

Index firn::pick(Indices sizes, const Index &axis) {
  Index result = sizes.empty() ? 1 : sizes[0];
  for (auto [number, size] : llvm::enumerate(sizes))
    result = choose(equal(axis, number), size, result);
  return result;
}

Shape firn::replaceAtAxis(Indices sizes, const Index &axis, const Index &size) {
  Shape result;
  for (auto [number, old] : llvm::enumerate(sizes))
    result.push_back(choose(equal(axis, number), size, old));
  return result;
}
