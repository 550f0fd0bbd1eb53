// Loss functions.

#include "passes/lower/rules/Accumulators.h"
#include "passes/lower/rules/Channels.h"
#include "passes/lower/rules/CheckedIndices.h"

namespace firn {

static Tensor widen(const Tensor &x) {
  return convert(x, getAccumulatorType(x.getType()));
}

static Tensor l2Loss(Node &node) {
  Tensor x = widen(toVector(node.input(0)));
  return convert(reduceSum(x * x * 0.5, /*axes=*/-1, DropDims),
                 node.getOutputType());
}

namespace {
/// The softmax of each row. Subtracting its maximum keeps exp() finite.
struct Distribution {
  explicit Distribution(const Tensor &logits)
      : shifted(logits - reduceMax(logits, /*axes=*/-1, KeepDims)),
        weights(exp(shifted)), total(reduceSum(weights, -1, KeepDims)) {}

  Tensor getProbabilities() const { return weights * (1 / total); }

  Tensor shifted, weights, total;
};
} // namespace

static Tensors softmaxCrossEntropy(Node &node) {
  Tensor logits = widen(node.input(0)), labels = widen(node.input(1));
  Shape shape = broadcastShapes(logits.getShape(), labels.getShape());
  if (shape.size() != 2) {
    refuse("the logits and the labels must broadcast to a matrix, not to " +
           describe(shape));
    return {};
  }
  Distribution softmax(broadcastTo(logits, shape));
  Tensor terms = labels * (log(softmax.total) - softmax.shifted);
  return {
      convert(reduceSum(terms, /*axes=*/-1, DropDims), node.getOutputType()),
      convert(softmax.getProbabilities() - labels, node.getOutputType())};
}

static Tensors sparseSoftmaxCrossEntropy(Node &node) {
  Tensor logits = widen(node.input(0, 2));
  Index rows = logits.getSize(0), classes = logits.getSize(1);
  require(classes > 0, "the logits must have at least one class");
  CheckedIndices label(expectShape(node.input(1), rows, "the labels"), classes,
                       "label");
  Distribution softmax(logits);
  Tensor loss = map(rows, [&](Indices at) {
    return log(softmax.total(at[0], 0)) - softmax.shifted(at[0], label(at));
  });
  Tensor probabilities = softmax.getProbabilities();
  Tensor backprop = map(logits.getShape(), [&](Indices at) {
    Scalar p = probabilities(at);
    return select(equal(at[1], label(at[0])), p - 1, p);
  });
  return {convert(loss, node.getOutputType()),
          convert(backprop, node.getOutputType())};
}

void addLossesRules(RuleTable &rules) {
  rules.add("L2Loss", "T -> T", l2Loss);
  rules.add("SoftmaxCrossEntropyWithLogits", "T, T -> loss:T, backprop:T",
            softmaxCrossEntropy);
  rules.add("SparseSoftmaxCrossEntropyWithLogits",
            "T, Tlabels=int64 -> loss:T, backprop:T",
            sparseSoftmaxCrossEntropy);
}

} // namespace firn
