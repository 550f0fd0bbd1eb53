// Biases, batch normalisation and local response normalisation.

#include "passes/lower/rules/Channels.h"

namespace firn {

static Tensor biasAdd(Node &node) {
  Tensor x = node.inputOfRankAtLeast(0, 2);
  int64_t axis = Format::read(node, x.getRank()).getChannelAxis();
  return x + alongAxis(node.input(1), x, axis, "the bias");
}

static Tensor biasAddGrad(Node &node) {
  Tensor gradient = node.inputOfRankAtLeast(0, 2);
  return reduceSum(gradient,
                   Format::read(node, gradient.getRank()).getOtherAxes(),
                   DropDims);
}

//===----------------------------------------------------------------------===//
// Batch normalisation
//===----------------------------------------------------------------------===//

namespace {
/// An image, in the dtype of its statistics, which have one element for each
/// channel and are shaped to broadcast against it.
struct Batch {
  Batch(Node &node, unsigned number, DType type)
      : node(node), x(convert(node.inputOfRankAtLeast(number, 4), type)),
        format(Format::read(node, x.getRank())) {}

  Tensor perChannel(const Tensor &vector, llvm::StringRef what) const {
    return alongAxis(vector, x, format.getChannelAxis(), what);
  }
  Tensor statistic(unsigned number, llvm::StringRef what) const {
    return perChannel(node.input(number), what);
  }
  Tensor sum(const Tensor &terms) const {
    return perChannel(reduceSum(terms, format.getOtherAxes(), DropDims), "x");
  }
  Tensor mean(const Tensor &terms) const {
    return sum(terms) / max(getCount(), Index(1));
  }
  Index getCount() const {
    return product(removeAt(x.getShape(), format.getChannelAxis()));
  }

  Node &node;
  Tensor x;
  Format format;
};
} // namespace

static Tensor flat(const Tensor &x) { return reshape(x, x.getCount()); }

/// A product and a sum, each of which folds into the weights that come before.
static Tensor normalize(const Tensor &x, const Tensor &mean,
                        const Tensor &factor, const Tensor &offset) {
  Tensor shift = offset - mean * factor;
  return x * factor + shift;
}

static Tensors fusedBatchNorm(Node &node) {
  Batch batch(node, 0, node.getOutputType(1));
  double epsilon = node.attr<double>("epsilon", 1e-4);
  double weight = node.attr<double>("exponential_avg_factor", 1);
  Tensor scale = batch.statistic(1, "the scale");
  Tensor offset = batch.statistic(2, "the offset");

  Tensor y, mean, variance, runningMean, runningVariance;
  if (node.attr<bool>("is_training", true)) {
    runningMean = mean = batch.mean(batch.x);
    Tensor centered = batch.x - mean;
    variance = batch.mean(centered * centered);
    y = (batch.x - mean) * (scale * rsqrt(variance + epsilon)) + offset;
    Index count = batch.getCount();
    runningVariance = variance * (Scalar(count).as(mean.getType()) /
                                  max(count - 1, Index(1)));
    // With a weight of 1, the old statistics may be empty.
    if (weight != 1) {
      runningMean =
          batch.statistic(3, "the mean") * (1 - weight) + mean * weight;
      runningVariance = batch.statistic(4, "the variance") * (1 - weight) +
                        runningVariance * weight;
    }
  } else {
    runningMean = mean = batch.statistic(3, "the mean");
    runningVariance = variance = batch.statistic(4, "the variance");
    y = normalize(batch.x, mean, scale * rsqrt(variance + epsilon), offset);
  }

  auto unlessEmpty = [&](const Tensor &statistic) {
    if (batch.getCount().getBounds().min > 0)
      return flat(statistic);
    return elementwise(
        [&](const Scalar &x) { return select(batch.getCount() > 0, x, NAN); },
        flat(statistic));
  };
  Tensors results = {convert(y, node.getOutputType()), unlessEmpty(runningMean),
                     unlessEmpty(runningVariance), flat(mean), flat(variance)};
  if (node.getNumOutputs() > results.size())
    results.push_back(fromScalar(Scalar(0).as(mean.getType())));
  return results;
}

static Tensors fusedBatchNormGrad(Node &node) {
  DType type = node.getOutputType(1);
  Batch batch(node, 1, type);
  Tensor dy = expectShape(convert(node.input(0), type), batch.x.getShape(),
                          "y_backprop");
  Tensor scale = batch.statistic(2, "the scale");
  Tensor mean = batch.statistic(3, "the mean");
  Tensor inverse = rsqrt(batch.statistic(4, "the variance") +
                         node.attr<double>("epsilon", 1e-4));
  Tensor dOffset = batch.sum(dy);
  Tensor dScale = batch.sum(dy * (batch.x - mean)) * inverse;
  // In training the statistics depend on x as well.
  if (node.attr<bool>("is_training", true))
    dy = dy - dOffset / batch.getCount() -
         (batch.x - mean) * (dScale * inverse / batch.getCount());
  Tensor unused = uninitialized({0}, type);
  return {convert(dy * (scale * inverse), node.getOutputType()), flat(dScale),
          flat(dOffset), unused, unused};
}

static Tensor globalBatchNorm(Node &node) {
  Batch batch(node, 0, node.getOutputType());
  Tensor factor = rsqrt(batch.statistic(2, "the variance") +
                        node.attr<double>("variance_epsilon"));
  if (node.attr<bool>("scale_after_normalization"))
    factor = factor * batch.statistic(4, "gamma");
  Tensor mean = batch.statistic(1, "the mean");
  return normalize(batch.x, mean, factor, batch.statistic(3, "beta"));
}

static Tensors globalBatchNormGrad(Node &node) {
  Batch batch(node, 0, node.getOutputType());
  Tensor dy = expectShape(node.input(4), batch.x.getShape(), "backprop");
  Tensor inverse = rsqrt(batch.statistic(2, "the variance") +
                         node.attr<double>("variance_epsilon"));
  bool scales = node.attr<bool>("scale_after_normalization");
  Tensor factor = scales ? inverse * batch.statistic(3, "gamma") : inverse;
  Tensor dBeta = batch.sum(dy);
  Tensor dGamma =
      batch.sum(dy * (batch.x - batch.statistic(1, "the mean"))) * inverse;
  return {dy * factor, flat(-dBeta * factor),
          flat(dGamma * factor * inverse * -0.5), flat(dBeta),
          scales ? flat(dGamma)
                 : splat(dGamma.getCount(), Scalar(0).as(dy.getType()))};
}

//===----------------------------------------------------------------------===//
// Local response normalisation
//===----------------------------------------------------------------------===//

namespace {
struct LocalResponse {
  explicit LocalResponse(Node &node)
      : radius(node.attr<int64_t>("depth_radius", 5)),
        bias(node.attr<double>("bias", 1)),
        alpha(node.attr<double>("alpha", 1)),
        beta(node.attr<double>("beta", 0.5)) {
    if (!llvm::isUInt<31>(radius)) {
      refuse("'depth_radius' must be a non-negative 32-bit integer");
      radius = 0;
    }
  }

  /// Padding the channels lets the sum vectorise along them without guards.
  Tensor sumNeighbors(const Tensor &x) const {
    Index reach = min(Index(radius), x.getSize(3));
    Shape margin = {0, 0, 0, reach};
    Tensor padded = pad(x, margin, margin, 0);
    return map(x.getShape(), [&](Indices at) {
      return reduce(Reduction::Sum, 2 * reach + 1, [&](Indices tap) {
        return padded(replaceAt(at, 3, at[3] + tap[0]));
      });
    });
  }

  Tensor getNorms(const Tensor &x) const {
    return sumNeighbors(x * x) * alpha + bias;
  }

  /// norm ^ -beta
  Scalar getFactor(const Scalar &norm) const {
    if (beta == 1)
      return 1 / norm;
    if (beta == 0.5)
      return rsqrt(norm);
    if (beta == 0.75)
      return rsqrt(norm * sqrt(norm));
    return exp(log(norm) * -beta);
  }

  int64_t radius;
  double bias, alpha, beta;
};
} // namespace

static Tensor lrn(Node &node) {
  LocalResponse response(node);
  Tensor x = convert(node.input(0, 4), dtype::float32());
  Tensor y = elementwise(
      [&](const Scalar &value, const Scalar &norm) {
        return value * response.getFactor(norm);
      },
      x, response.getNorms(x));
  return convert(y, node.getOutputType());
}

static Tensor lrnGrad(Node &node) {
  LocalResponse response(node);
  Tensor x = convert(node.input(1, 4), dtype::float32());
  auto likeImage = [&](unsigned number, llvm::StringRef what) {
    return convert(expectShape(node.input(number), x.getShape(), what),
                   x.getType());
  };
  Tensor dy = likeImage(0, "input_grads"), y = likeImage(2, "output_image");
  Tensor norms = response.getNorms(x);
  Tensor direct = map(x.getShape(), [&](Indices at) {
    return dy(at) * response.getFactor(norms(at));
  });
  Tensor throughNorms = x * response.sumNeighbors(dy * y / norms);
  return convert(direct - throughNorms * (2 * response.alpha * response.beta),
                 node.getOutputType());
}

void addNormalizationRules(RuleTable &rules) {
  rules.add("BiasAdd", "T, T -> T", biasAdd);
  rules.add("BiasAddV1", "T, T -> T", biasAdd);
  rules.add("BiasAddGrad", "T -> T", biasAddGrad);
  rules.add("FusedBatchNorm",
            "T, T, T, T, T -> y:T, batch_mean:T, batch_variance:T, "
            "reserve_space_1:T, reserve_space_2:T",
            fusedBatchNorm);
  rules.add("FusedBatchNormV2",
            "T, U, U, U, U -> y:T, batch_mean:U, batch_variance:U, "
            "reserve_space_1:U, reserve_space_2:U",
            fusedBatchNorm);
  rules.add("FusedBatchNormV3",
            "T, U, U, U, U -> y:T, batch_mean:U, batch_variance:U, "
            "reserve_space_1:U, reserve_space_2:U, reserve_space_3:U",
            fusedBatchNorm);
  rules.add("FusedBatchNormGrad",
            "T, T, T, T, T -> x_backprop:T, scale_backprop:T, "
            "offset_backprop:T, reserve_space_3:T, reserve_space_4:T",
            fusedBatchNormGrad);
  rules.add("FusedBatchNormGradV2",
            "T, T, float32, U, U -> x_backprop:T, scale_backprop:U, "
            "offset_backprop:U, reserve_space_3:U, reserve_space_4:U",
            fusedBatchNormGrad);
  rules.add("FusedBatchNormGradV3",
            "T, T, float32, U, U, U -> x_backprop:T, scale_backprop:U, "
            "offset_backprop:U, reserve_space_4:U, reserve_space_5:U",
            fusedBatchNormGrad);
  rules.add("BatchNormWithGlobalNormalization", "T, T, T, T, T -> T",
            globalBatchNorm);
  rules.add("BatchNormWithGlobalNormalizationGrad",
            "T, T, T, T, T -> dx:T, dm:T, dv:T, db:T, dg:T",
            globalBatchNormGrad);
  rules.add("LRN", "T -> T", lrn);
  rules.add("LRNGrad", "T, T, T -> T", lrnGrad);
}

} // namespace firn
