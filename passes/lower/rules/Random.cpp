// Random ops. For a given seed each gives what TensorFlow's CPU kernel gives.

#include "dialects/tf/DType.h"
#include "passes/lower/RuleTable.h"
#include "passes/lower/rules/Elementary.h"
#include "passes/lower/rules/RandomStream.h"

#include <numbers>

namespace firn {

/// The dtype in which results of a floating-point dtype are computed.
static DType getDrawnType(DType type) {
  return type.isF64() ? type : dtype::float32();
}

static int64_t countWords(DType type) {
  return getElementBytes(type) == 8 ? 2 : 1;
}

static Scalar joinWords(const Scalar &high, const Scalar &low) {
  DType wide = dtype::unsignedInteger(64);
  return convert(high, wide) << 32 | convert(low, wide);
}

/// The low bits of the words are the mantissa of a number in [1, 2).
static Scalar toUniform(llvm::ArrayRef<Scalar> words, DType type) {
  DType drawn = getDrawnType(type);
  auto getPrecision = [](DType real) {
    return llvm::cast<mlir::FloatType>(real).getFPMantissaWidth() - 1;
  };
  Scalar bits = type.isF64() ? joinWords(words[0], words[1]) : words[0];
  Scalar mantissa = (bits & ((int64_t(1) << getPrecision(type)) - 1))
                    << (getPrecision(drawn) - getPrecision(type));
  Scalar one = Scalar(1).as(drawn);
  return convert(bitcast(mantissa | bitcast(one, bits.getType()), drawn) - 1,
                 type);
}

static Scalar drawUniform(const RandomStream &stream, const Scalar &number,
                          DType type) {
  return toUniform(getWords(stream, number, countWords(type)), type);
}

/// Box and Muller's transform of two uniform numbers gives a pair of results.
static Scalar drawNormal(const RandomStream &stream, const Scalar &number,
                         DType type) {
  DType drawn = getDrawnType(type);
  int64_t each = countWords(type);
  auto words = getWords(stream, number >> 1, 2 * each);
  Scalar radius = sqrt(-2 * log(max(toUniform(words, drawn), 1e-7)));
  Scalar turns = toUniform(llvm::ArrayRef(words).drop_front(each), drawn);
  // The second of a pair takes the cosine, which is a quarter turn on.
  turns = select(equal(number & 1, 0), turns, turns + 0.25);
  return convert(radius * elementary::sin(2 * std::numbers::pi * turns), type);
}

/// Unsigned, and as wide as `type`.
static Scalar drawBits(const RandomStream &stream, const Scalar &number,
                       DType type) {
  auto words = getWords(stream, number, countWords(type));
  return words.size() == 1 ? words[0] : joinWords(words[1], words[0]);
}

namespace {
/// What the ops that fill a tensor of a given shape have in common.
struct Filling {
  enum Kind : bool { Integer, Real };

  Filling(Node &node, Seeding seeding, Kind kind)
      : type(node.getOutputType()),
        shape(checkShape(getIndices(node.input(0, 1), "the shape"))),
        stream(getStream(node, seeding, 1, product(shape) * blocksPerResult)) {
    if (kind == Real ? isFloat(type) : type.isInteger(32) || type.isInteger(64))
      return;
    refuse("cannot give " + tf::getDTypeName(type));
    type = kind == Real ? dtype::float32() : dtype::int32();
  }

  /// `draw` takes the stream, the number of the result, and the dtype.
  Tensor
  fill(llvm::function_ref<Scalar(const RandomStream &, const Scalar &, DType)>
           draw) const {
    return mapWithoutEvaluating(shape, [&](Indices at) {
      Scalar number =
          Scalar(linearize(at, shape)).as(dtype::unsignedInteger(64));
      return convert(draw(stream, number, type), type);
    });
  }

  DType type;
  Shape shape;
  RandomStream stream;
};
} // namespace

template <Seeding How> static Tensor uniform(Node &node) {
  return Filling(node, How, Filling::Real).fill(drawUniform);
}

template <Seeding How> static Tensor normal(Node &node) {
  return Filling(node, How, Filling::Real).fill(drawNormal);
}

template <Seeding How> static Tensor uniformFullInt(Node &node) {
  return Filling(node, How, Filling::Integer).fill(drawBits);
}

template <Seeding How> static Tensor uniformInt(Node &node) {
  Filling filling(node, How, Filling::Integer);
  Scalar low = node.input(1 + countInputs(How), 0)();
  Scalar high = node.input(2 + countInputs(How), 0)();
  require((low < high) | equal(product(filling.shape), 0),
          "minval must be less than maxval, but they are {} and {}",
          {toIndex(low), toIndex(high)});
  // The difference may exceed the signed range.
  DType bits = dtype::unsignedInteger(32 * countWords(filling.type));
  Scalar range = max(convert(high, bits) - convert(low, bits), 1);
  return filling.fill(
      [&](const RandomStream &stream, const Scalar &number, DType type) {
        return convert(low, bits) + drawBits(stream, number, type) % range;
      });
}

template <Seeding How> static Tensor truncatedNormal(Node &node) {
  auto [type, shape, stream] = Filling(node, How, Filling::Real);
  DType drawn = getDrawnType(type);
  return convert(
      callRuntime("firn_rt_truncated_normal_" + tf::getDTypeName(drawn),
                  {toTensor(stream), product(shape)},
                  uninitialized(shape, drawn))[0],
      type);
}

/// TensorFlow's samples depend on how it shares rows among its threads. These
/// are those of one thread.
template <Seeding How> static Tensor multinomial(Node &node) {
  Tensor logits = node.input(0, 2);
  Index rows = logits.getSize(0), classes = logits.getSize(1);
  require(classes > 0, "the logits must have at least one class");
  Shape shape = checkShape({rows, toIndex(node.input(1, 0)())});
  RandomStream stream = getStream(
      node, How, 2, rows * ceilDiv(shape[1], Index(4)) * 8 * blocksPerResult);

  // A logit that is not finite has no weight.
  constexpr double infinity = std::numeric_limits<double>::infinity();
  Tensor finite = elementwise(
      [&](const Scalar &x) {
        return select(abs(expectFloat(x)) < infinity,
                      convert(x, dtype::float64()), -infinity);
      },
      logits);
  Tensor weights = elementwise(
      [](const Scalar &x, const Scalar &largest) {
        return exp(x - max(largest, std::numeric_limits<double>::lowest()));
      },
      finite, reduceMax(finite, /*axes=*/1, KeepDims));
  Tensor draws = mapWithoutEvaluating(shape, [&](Indices at) {
    return drawUniform(stream, linearize(at, shape), dtype::float64());
  });
  Tensor chosen = callRuntime("firn_rt_choose_classes",
                              {rows, classes, shape[1], weights, draws},
                              uninitialized(shape, dtype::int64()))[0];
  return convert(chosen, node.getOutputType());
}

template <Seeding How> static Tensor shuffle(Node &node) {
  Tensor x = node.input(0);
  Index rows = x.getRank() ? x.getSize(0) : 1;
  require(rows <= INT32_MAX, "cannot shuffle {} rows: the limit is 2^31 - 1",
          rows);
  // An empty tensor leaves the stream where it is.
  RandomStream stream =
      getStream(node, How, 1,
                ceilDiv(min(rows, max(x.getCount(), Index(1))) - 1, Index(4)));
  if (!x.getRank())
    return x;
  Tensor order =
      callRuntime("firn_rt_random_permutation", {toTensor(stream), rows},
                  uninitialized({rows}, dtype::int32()))[0];
  return map(x.getShape(), [&](Indices at) {
    return x(replaceAt(at, 0, toIndex(order(at[0]))));
  });
}

static Tensor getAlgorithm(Node &) {
  return fromScalar(Scalar(philoxAlgorithm).as(dtype::int32()));
}

static Tensors getKeyCounter(Node &node) {
  auto [key, low, high] = scrambleSeed(node.input(0, 1));
  return {fromElements({1}, key.getType(), key),
          fromElements({2}, key.getType(), {low, high})};
}

static Tensors getKeyCounterAlgorithm(Node &node) {
  Tensors results = getKeyCounter(node);
  results.push_back(getAlgorithm(node));
  return results;
}

void addRandomRules(RuleTable &rules) {
  using enum Seeding;
  constexpr llvm::StringLiteral oneThread =
      "The samples are those of TensorFlow on one thread.";

  rules.add("RandomUniform", "T ~> dtype", uniform<Stateful>);
  rules.add("RandomStandardNormal", "T ~> dtype", normal<Stateful>);
  rules.add("TruncatedNormal", "T ~> dtype", truncatedNormal<Stateful>);
  rules.add("RandomUniformInt", "T, Tout, Tout ~> Tout", uniformInt<Stateful>);
  rules.add("RandomShuffle", "T ~> T", shuffle<Stateful>).withStrings();
  rules
      .add("Multinomial", "T, int32 ~> output_dtype=int64",
           multinomial<Stateful>)
      .limit(oneThread);

  constexpr llvm::StringLiteral seeded = "T, seed:Tseed ~> dtype=float32";
  rules.add("StatelessRandomUniform", seeded, uniform<Seed>);
  rules.add("StatelessRandomNormal", seeded, normal<Seed>);
  rules.add("StatelessTruncatedNormal", seeded, truncatedNormal<Seed>);
  rules.add("StatelessRandomUniformInt", "T, seed:Tseed, dtype, dtype ~> dtype",
            uniformInt<Seed>);
  rules.add("StatelessRandomUniformFullInt", "T, seed:Tseed ~> dtype=uint64",
            uniformFullInt<Seed>);
  rules
      .add("StatelessMultinomial", "T, int32, seed:Tseed ~> output_dtype=int64",
           multinomial<Seed>)
      .limit(oneThread);

  constexpr llvm::StringLiteral keyed =
      "Tshape, seed:uint64, uint64, int32 ~> dtype=float32";
  rules.add("StatelessRandomUniformV2", keyed, uniform<KeyAndCounter>);
  rules.add("StatelessRandomNormalV2", keyed, normal<KeyAndCounter>);
  rules.add("StatelessTruncatedNormalV2", keyed,
            truncatedNormal<KeyAndCounter>);
  rules.add("StatelessRandomUniformIntV2",
            "Tshape, seed:uint64, uint64, int32, dtype, dtype ~> dtype",
            uniformInt<KeyAndCounter>);
  rules.add("StatelessRandomUniformFullIntV2",
            "Tshape, seed:uint64, uint64, int32 ~> dtype=uint64",
            uniformFullInt<KeyAndCounter>);
  rules
      .add("StatelessShuffle", "T, seed:uint64, uint64, int32 ~> T",
           shuffle<KeyAndCounter>)
      .withStrings();

  rules.add("StatelessRandomGetAlg", "-> int32", getAlgorithm);
  rules.add("StatelessRandomGetKeyCounter",
            "Tseed -> key:uint64, counter:uint64", getKeyCounter);
  rules.add("StatelessRandomGetKeyCounterAlg",
            "Tseed -> key:uint64, counter:uint64, alg:int32",
            getKeyCounterAlgorithm);
}

} // namespace firn
