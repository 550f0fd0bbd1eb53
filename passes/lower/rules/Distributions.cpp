// Random ops whose distributions have a parameter for each column of results.

#include "passes/lower/RuleTable.h"
#include "passes/lower/rules/Accumulators.h"
#include "passes/lower/rules/RandomStream.h"
#include "passes/lower/rules/Rounding.h"
#include "passes/lower/rules/SameShape.h"

namespace firn {

/// Calls a function of runtime/random, in float64. A stateful op appends the
/// parameters' shape to the one that it is given, and in a stateless op the
/// given one ends with it.
static Tensor sample(Node &node, Seeding seeding, llvm::StringRef function,
                     llvm::ArrayRef<Scalar> more = {}) {
  Tensor parameters = elementwise(toDouble, node.inputs().back());
  Shape samples = getIndices(node.input(0, 1), "the shape");
  if (seeding != Seeding::Stateful) {
    size_t rank = parameters.getRank();
    checkEqualShapes(Indices(samples).take_back(rank), parameters.getShape());
    samples.pop_back_n(std::min(rank, samples.size()));
  }
  Shape shape = checkShape(join({samples, parameters.getShape()}));
  RandomStream stream =
      getStream(node, seeding, 1, product(shape) * blocksPerResult);
  llvm::SmallVector<std::variant<Tensor, Scalar>> arguments = {
      toTensor(stream), product(Indices(shape).take_front(samples.size())),
      parameters.getCount(), parameters};
  llvm::append_range(arguments, more);
  return callRuntime(function, arguments,
                     uninitialized(shape, dtype::float64()))[0];
}

template <Seeding How> static Tensor gamma(Node &node) {
  return convert(sample(node, How, "firn_rt_random_gamma"),
                 node.getOutputType());
}

template <Seeding How> static Tensor poisson(Node &node) {
  DType type = node.getOutputType();
  Scalar largest = toDouble(getFiniteIdentity(Reduction::Min, type));
  // An infinite rate gives infinity, or 0 in a dtype that has none.
  return elementwise(
      [&](const Scalar &k) {
        return convert(isFloat(type) ? k : select(k < INFINITY, k, 0), type);
      },
      sample(node, How, "firn_rt_random_poisson", largest));
}

void addDistributionsRules(RuleTable &rules) {
  using enum Seeding;
  rules.add("RandomGamma", "S, T ~> T", gamma<Stateful>);
  rules.add("StatelessRandomGammaV2", "T, seed:Tseed, dtype ~> dtype",
            gamma<Seed>);
  rules.add("StatelessRandomGammaV3",
            "shape_dtype, seed:uint64, uint64, int32, dtype ~> dtype",
            gamma<KeyAndCounter>);
  rules.add("RandomPoisson", "S, dtype ~> dtype", poisson<Stateful>);
  rules.add("RandomPoissonV2", "S, R ~> dtype=int64", poisson<Stateful>);
  rules.add("StatelessRandomPoisson", "T, seed:Tseed, Rtype ~> dtype",
            poisson<Seed>);
}

} // namespace firn
