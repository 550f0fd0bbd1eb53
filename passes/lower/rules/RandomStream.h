// TensorFlow's streams of random bits, and the three ways an op comes by one.

#ifndef FIRN_PASSES_LOWER_RULES_RANDOMSTREAM_H
#define FIRN_PASSES_LOWER_RULES_RANDOMSTREAM_H

#include "passes/lower/Node.h"
#include "runtime/random/Philox.h"

namespace firn {

/// Its scalars are uint64, and are built outside any body.
using RandomStream = Philox<Scalar>;

/// The number of the one algorithm that TensorFlow has on a CPU.
constexpr int64_t philoxAlgorithm = 1;

/// Checks an input that names the algorithm.
void requirePhilox(const Index &algorithm);

/// How far TensorFlow moves a stream on for each result, whatever it uses.
constexpr int64_t blocksPerResult = 256;

enum class Seeding : uint8_t {
  /// By the attributes `seed` and `seed2`. Each run continues the stream.
  Stateful,
  /// By one input of two integers.
  Seed,
  /// By the inputs `key`, `counter` and `alg`.
  KeyAndCounter,
};

/// How many inputs a way of seeding takes.
constexpr unsigned countInputs(Seeding seeding) {
  return seeding == Seeding::Stateful ? 0 : seeding == Seeding::Seed ? 1 : 3;
}

/// `first` is the first input that seeds, and `blocks` is how far a stateful
/// stream moves on.
RandomStream getStream(Node &node, Seeding seeding, unsigned first,
                       const Index &blocks);

/// The stream that a seed of two integers stands for.
RandomStream scrambleSeed(const Tensor &seed);

/// The stream as the runtime takes it.
Tensor toTensor(const RandomStream &stream);

/// In a body: the `count` words from `count * number` on. `count` divides 4.
llvm::SmallVector<Scalar, 4> getWords(const RandomStream &stream,
                                      const Scalar &number, int64_t count);

} // namespace firn

#endif
