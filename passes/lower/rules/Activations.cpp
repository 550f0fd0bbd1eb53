// Activation functions, and the gradient ops of elementwise functions.

#include "passes/lower/RuleTable.h"
#include "passes/lower/rules/Elementary.h"
#include "passes/lower/rules/SameShape.h"

namespace firn {

using X = const Scalar &;

static constexpr double seluScale = 1.0507009873554804934193349852946;
static constexpr double seluAlpha = 1.6732632423543772848170429916717;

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

static double getLeak(Node &node) { return node.attr<double>("alpha", 0.2F); }

static Tensor leakyRelu(Node &node) {
  double alpha = getLeak(node);
  return elementwise([&](X x) { return select(x > 0, x, x * alpha); },
                     node.input(0));
}

static Tensor leakyReluGrad(Node &node) {
  double alpha = getLeak(node);
  return pairwise([&](X dy, X x) { return select(x > 0, dy, dy * alpha); },
                  node.input(0), node.input(1));
}

static Scalar selu(X x) {
  return select(x < 0, seluScale * seluAlpha * (exp(x) - 1), seluScale * x);
}

static Scalar softplus(X x) {
  return max(x, 0) + elementary::log1p(exp(-abs(x)));
}

/// The operands are named for the function `y = f(x)`.
static void addGradientRules(RuleTable &rules) {
  auto add = [&](const char *op, Scalar (*gradient)(X, X)) {
    rules.add(op, "T, T -> T", [gradient](Node &node) {
      return pairwise(gradient, node.input(0), node.input(1));
    });
  };
  // Multiplying by the mask lets a gradient that is NaN through.
  add("ReluGrad", [](X dy, X x) { return dy * convert(x > 0, dy.getType()); });
  add("Relu6Grad",
      [](X dy, X x) { return dy * convert((x > 0) & (x < 6), dy.getType()); });
  rules.add("LeakyReluGrad", "T, T -> T", leakyReluGrad);
  add("EluGrad", [](X dy, X y) { return select(y < 0, (y + 1) * dy, dy); });
  add("SeluGrad", [](X dy, X y) {
    return dy * select(y >= 0, seluScale, y + seluScale * seluAlpha);
  });
  add("SoftplusGrad", [](X dy, X x) { return dy / (exp(-x) + 1); });
  add("SoftsignGrad",
      [](X dy, X x) { return dy / ((abs(x) + 1) * (abs(x) + 1)); });
  // Of these, only the first two are given a `y` that is conjugated already.
  add("SigmoidGrad", [](X y, X dy) { return dy * y * (1 - y); });
  add("TanhGrad", [](X y, X dy) { return dy * (1 - y * y); });
  // A gradient of 0 stays 0 where the slope is infinite, as it is under a mask.
  add("SqrtGrad",
      [](X y, X dy) { return select(equal(dy, 0), 0, 0.5 * dy / conj(y)); });
  add("RsqrtGrad", [](X y, X dy) {
    return select(equal(dy, 0), 0, -0.5 * (dy * conj(y)) * conj(y * y));
  });
  for (const char *op : {"ReciprocalGrad", "InvGrad"})
    add(op,
        [](X y, X dy) { return select(equal(dy, 0), 0, -dy * conj(y * y)); });
}

void addActivationsRules(RuleTable &rules) {
  rules.unary("Relu", [](X x) { return max(x, 0); });
  rules.unary("Relu6", [](X x) { return clamp(x, 0, 6); });
  rules.add("LeakyRelu", "T -> T", leakyRelu);
  rules.unary("Elu", [](X x) { return select(x < 0, exp(x) - 1, x); });
  rules.unary("Selu", selu);
  rules.unary("Sigmoid", sigmoid);
  rules.unary("Softplus", softplus);
  rules.unary("Softsign", [](X x) { return x / (abs(x) + 1); });
  rules.add("Softmax", "T -> T", softmax);
  rules.add("LogSoftmax", "T -> T", logSoftmax);
  addGradientRules(rules);
}

} // namespace firn
