// Running totals along an axis.

#include "dialects/firn/builder/Scan.h"
#include "passes/lower/RuleTable.h"

namespace firn {

static Tensor scanNode(Node &node, const Scalar &identity, ScanStep step) {
  Tensor x = node.inputOfRankAtLeast(0, 1);
  int64_t axis = getInteger(node.input(1, 0), "the axis");
  return scan(step, identity, x, axis,
              {.isExclusive = node.attr<bool>("exclusive", false),
               .isReversed = node.attr<bool>("reverse", false)});
}

template <Reduction Kind> static Tensor cumulative(Node &node) {
  return scanNode(
      node, getIdentity(Kind, node.getOutputType()),
      [](const Scalar &a, const Scalar &b) { return combine(Kind, a, b); });
}

static Tensor cumulativeLogsumexp(Node &node) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  return scanNode(node, -infinity, [&](const Scalar &a, const Scalar &b) {
    // As in TensorFlow, a NaN counts as a copy of the total so far.
    Scalar low = select(b < a, b, a), high = select(a < b, b, a);
    return select(equal(abs(high), infinity), high,
                  high + log1p(exp(low - high)));
  });
}

void addScansRules(RuleTable &rules) {
  auto add = [&](llvm::StringRef op, Tensor (*lower)(Node &)) {
    rules.add(op, "T, Tidx=int32 -> T", lower)
        .limit("The axis must be known at compile time.");
  };
  add("Cumsum", cumulative<Reduction::Sum>);
  add("Cumprod", cumulative<Reduction::Product>);
  add("CumulativeLogsumexp", cumulativeLogsumexp);
}

} // namespace firn
