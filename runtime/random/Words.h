// Reads a stream of random bits in order.

#ifndef FIRN_RUNTIME_RANDOM_WORDS_H
#define FIRN_RUNTIME_RANDOM_WORDS_H

#include "runtime/random/Philox.h"

#include <math.h>

namespace firn::rt {

class Words {
public:
  using Stream = Philox<uint64_t>;

  Words(const Stream &stream, uint64_t block) : stream(stream), next(block) {}

  uint32_t take() {
    if (used == 4) {
      block = stream[next++];
      used = 0;
    }
    return block.words[used++];
  }

  /// In [0, 1), as the mantissa of a number in [1, 2).
  template <typename T> T takeUniform() {
    if constexpr (sizeof(T) == 4) {
      return T(take() & 0x7fffff) * 0x1p-23f;
    } else {
      int64_t upper = take() & 0xfffff;
      return T(upper << 32 | take()) * 0x1p-52;
    }
  }

  template <typename T> struct Pair {
    T first, second;
  };

  /// Box and Muller's transform of two uniform numbers.
  template <typename T> Pair<T> takeNormals() {
    T u = __builtin_elementwise_max(takeUniform<T>(), T(1e-7));
    T radius = __builtin_elementwise_sqrt(-2 * __builtin_elementwise_log(u));
    T angle = T(2 * M_PI * takeUniform<T>());
    return {radius * __builtin_elementwise_sin(angle),
            radius * __builtin_elementwise_cos(angle)};
  }

  /// In [0, limit). Drops the smallest draws, so that each result is left with
  /// as many.
  template <typename T> T takeBelow(T limit) {
    T dropped = limit & (limit - 1) ? ~T(0) % limit + 1 : 0;
    while (true) {
      uint64_t bits = take();
      if (sizeof(T) == 8)
        bits |= uint64_t(take()) << 32;
      if (bits >= dropped)
        return bits % limit;
    }
  }

private:
  Stream stream;
  Stream::Block block;
  uint64_t next;
  int used = 4;
};

} // namespace firn::rt

#endif
