// Activation functions.

#include "passes/lower/RuleTable.h"

namespace firn {

/// Subtracting the row's maximum keeps exp() finite.
static Tensor shiftedLogits(Node &node) {
  Tensor logits = node.inputOfRankAtLeast(0, 1);
  return logits - reduceMax(logits, /*axes=*/-1, KeepDims);
}

static Tensor softmax(Node &node) {
  Tensor weights = exp(shiftedLogits(node));
  return weights * (1 / reduceSum(weights, /*axes=*/-1, KeepDims));
}

static Tensor logSoftmax(Node &node) {
  Tensor shifted = shiftedLogits(node);
  return shifted - log(reduceSum(exp(shifted), /*axes=*/-1, KeepDims));
}

static Tensor leakyRelu(Node &node) {
  double alpha = node.attr<double>("alpha", 0.2);
  return elementwise(
      [&](const Scalar &x) { return select(x > 0, x, x * alpha); },
      node.input(0));
}

void addActivationsRules(RuleTable &rules) {
  rules.unary("Relu", [](const Scalar &x) { return max(x, 0); });
  rules.unary("Relu6", [](const Scalar &x) { return clamp(x, 0, 6); });
  rules.unary("Sigmoid", sigmoid);
  rules.add("LeakyRelu", "T -> T", leakyRelu);
  rules.add("Softmax", "T -> T", softmax);
  rules.add("LogSoftmax", "T -> T", logSoftmax);
}

} // namespace firn
