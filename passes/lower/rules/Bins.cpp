// Counting how often each value occurs.

#include "passes/lower/RuleTable.h"
#include "passes/lower/rules/CheckedIndices.h"

namespace firn {

/// Counts each row of `values` apart. Empty weights are ones, and values beyond
/// the last bin are left out.
static Tensor countBins(Node &node, Indices batch, bool isBinary) {
  Tensor values = expectIntegers(node.input(0), "the values");
  Index bins = getSizeArgument(node.input(1, 0), "the number of bins");
  Tensor weights = node.input(2);
  Index least = getLeast(values, 0);
  require(least >= 0, "cannot count the negative value {}", least);
  Scalar isWeighted = weights.getCount() > 0;
  require(!isWeighted | equal(weights.getCount(), values.getCount()),
          "has {} weights for {} values",
          {weights.getCount(), values.getCount()});

  Shape extents = batch.empty() ? Shape{values.getCount()} : values.getShape();
  Scalar zero = Scalar(0).as(weights.getType());
  return update(
      splat(checkShape(join({batch, bins})), zero), extents,
      /*ordered=*/std::ssize(batch), [&](Indices at, Destination &out) {
        Index offset = linearize(at, extents);
        Shape bin = join({at.drop_back(), toIndex(values.at(offset))});
        out.onlyIf(inRange(bin.back(), bins), [&] {
          if (isBinary)
            return out.store(bin, 1);
          Scalar weight =
              when(isWeighted, [&] { return weights.at(offset); }, Scalar(1));
          out.store(bin, out.current(bin) + weight);
        });
      });
}

static Tensor bincount(Node &node) {
  return countBins(node, /*batch=*/{}, /*isBinary=*/false);
}

static Tensor denseBincount(Node &node) {
  Tensor values = node.input(0);
  Shape batch;
  if (values.getRank() > 1)
    batch.push_back(node.input(0, 2).getSize(0));
  return countBins(node, batch, node.attr<bool>("binary_output", false));
}

void addBinsRules(RuleTable &rules) {
  rules.add("Bincount", "int32, int32, T -> T", bincount);
  rules.add("DenseBincount", "Tidx, Tidx, T -> T", denseBincount);
}

} // namespace firn
