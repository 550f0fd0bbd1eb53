// Seeds TensorFlow's streams of random bits, and reads them at any place.

#include "passes/lower/rules/RandomStream.h"

#include "dialects/tf/NodeLocation.h"
#include "dialects/tf/TFDialect.h"
#include "passes/lower/rules/Replicas.h"

#include "llvm/Support/xxhash.h"

using namespace firn;

static DType getWideType() { return dtype::unsignedInteger(64); }
static Scalar widen(const Scalar &x) { return convert(x, getWideType()); }

/// A node is known by its name, so all entries that reach it share its stream.
/// Each inlined copy of a function is a set of nodes of its own.
static RandomStream reserve(Node &node, const Index &blocks) {
  mlir::Location location = TensorBuilder::get().getLoc();
  std::string path = tf::describeNode(location);
  while (auto site = mlir::dyn_cast<mlir::CallSiteLoc>(location))
    path += tf::describeNode(location = site.getCaller());
  uint64_t id = llvm::xxh3_64bits(path);
  Tensor state = callRuntime("firn_rt_reserve_random",
                             {widen(std::max<uint64_t>(id, 1)),
                              widen(node.attr<int64_t>("seed", 0)),
                              widen(node.attr<int64_t>("seed2", 0)), blocks},
                             uninitialized({3}, getWideType()))[0];
  return {state(0), state(1), state(2)};
}

/// One block under a fixed key spreads the seed's bits over key and counter.
RandomStream firn::scrambleSeed(const Tensor &seed) {
  require(equal(seed.getCount(), 2), "the seed must have 2 elements, not {}",
          seed.getCount());
  if (!seed.getType().isInteger())
    refuse("the seed must be integers");
  auto [words] = RandomStream{widen(0x02461e29'3ec8f720), widen(seed(0)),
                              widen(seed(1))}[widen(0)];
  return {words[0] | words[1] << 32, widen(0), words[2] | words[3] << 32};
}

void firn::requirePhilox(const Index &algorithm) {
  constexpr int64_t automatic = 3;
  require(equal(algorithm, philoxAlgorithm) | equal(algorithm, automatic),
          "the algorithm must be Philox (1) or automatic (3), not {}",
          algorithm);
}

static RandomStream readKeyAndCounter(Node &node, unsigned first) {
  Tensor key = node.input(first, 1), counter = node.input(first + 1, 1);
  requirePhilox(toIndex(node.input(first + 2, 0)()));
  require(equal(key.getCount(), 1), "the key must have 1 element, not {}",
          key.getCount());
  require(counter.getCount() >= 2,
          "the counter must have at least 2 elements, not {}",
          counter.getCount());
  return {key(0), counter(0), counter(1)};
}

RandomStream firn::getStream(Node &node, Seeding seeding, unsigned first,
                             const Index &blocks) {
  assert(tf::TFDialect::getSchema(node.getOperation())->isRandom() &&
         "the signature of a random op has the arrow ~>");
  switch (seeding) {
  case Seeding::Stateful:
    return varyByReplica(node, reserve(node, blocks));
  case Seeding::Seed:
    return varyByReplica(node, scrambleSeed(node.input(first, 1)));
  case Seeding::KeyAndCounter:
    return varyByReplica(node, readKeyAndCounter(node, first));
  }
  llvm_unreachable("unknown seeding");
}

Tensor firn::toTensor(const RandomStream &stream) {
  return fromElements({3}, getWideType(),
                      {stream.key, stream.low, stream.high});
}

/// Each lane of a vector computes a whole block and keeps its own words of it.
/// That costs less than a pass through memory, and fuses with any consumer.
llvm::SmallVector<Scalar, 4> firn::getWords(const RandomStream &stream,
                                            const Scalar &number,
                                            int64_t count) {
  Scalar first = widen(number) * count;
  auto [block] = stream[first >> 2];
  llvm::SmallVector<Scalar, 4> words;
  for (const Scalar &word : block)
    words.push_back(convert(word, dtype::unsignedInteger(32)));
  Scalar place = convert(first, dtype::unsignedInteger(32));
  for (int64_t half = 2; half >= count; half /= 2) {
    for (int64_t i : llvm::seq(half))
      words[i] = select(equal(place & half, 0), words[i], words[i + half]);
    words.truncate(half);
  }
  return words;
}
