// Running totals along an axis.

#include "passes/lower/RuleTable.h"

namespace firn {

static Tensor
scanNode(Node &node, const Scalar &identity,
         llvm::function_ref<Scalar(const Scalar &, const Scalar &)> step) {
  Tensor x = node.inputOfRankAtLeast(0, 1);
  int64_t axis = x.getAxis(getInteger(node.input(1, 0), "the axis"));
  bool exclusive = node.attr<bool>("exclusive", false);
  bool reverse = node.attr<bool>("reverse", false);
  return update(uninitialized(x.getShape(), x.getType()), x.getShape(), axis,
                [&](Indices at, Destination &out) {
                  auto place = [&](const Index &turn) {
                    return replaceAt(
                        at, axis, reverse ? x.getSize(axis) - 1 - turn : turn);
                  };
                  Shape here = place(at[axis]), before = place(at[axis] - 1);
                  Scalar total = when(
                      at[axis] > 0,
                      [&] {
                        return exclusive ? step(out.current(before), x(before))
                                         : out.current(before);
                      },
                      identity);
                  out.store(here, exclusive ? total : step(total, x(here)));
                });
}

template <Reduction Kind> static Tensor cumulative(Node &node) {
  return scanNode(
      node, getIdentity(Kind, node.getOutputType()),
      [](const Scalar &a, const Scalar &b) { return combine(Kind, a, b); });
}

static Tensor cumulativeLogsumexp(Node &node) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  return scanNode(node, -infinity, [&](const Scalar &a, const Scalar &b) {
    Scalar high = max(a, b);
    return select(equal(abs(high), infinity), high,
                  high + log1p(exp(min(a, b) - high)));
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
