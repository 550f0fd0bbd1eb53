// The Philox 4x32-10 generator (Salmon et al., "Parallel random numbers: as
// easy as 1, 2, 3"). The runtime runs it on integers, and the compiler on
// expressions.

#ifndef FIRN_RUNTIME_RANDOM_PHILOX_H
#define FIRN_RUNTIME_RANDOM_PHILOX_H

#include <stdint.h>

namespace firn {

/// A stream of blocks of four 32-bit words, in which any block can be computed
/// alone. `Wide` behaves as `uint64_t`.
template <typename Wide> struct Philox {
  /// `high` and `low` are the halves of the first block's counter.
  Wide key, low, high;

  /// Each word lies in the low half of a `Wide`, where vector units multiply.
  struct Block {
    Wide words[4];
  };

  /// `number` is below 2^63.
  Block operator[](const Wide &number) const {
    constexpr int64_t Mask = 0xffffffff;
    // The sum carries if it clears the top bit.
    Wide next = low + number, upper = high + ((low & (low ^ next)) >> 63);
    Wide a = next, b = next >> 32, c = upper, d = upper >> 32;
    Wide keyLow = key, keyHigh = key >> 32;
#pragma unroll
    for (int round = 0; round < 10; ++round) {
      Wide first = (a & Mask) * 0xd2511f53, second = (c & Mask) * 0xcd9e8d57;
      a = (second >> 32) ^ b ^ keyLow;
      c = (first >> 32) ^ d ^ keyHigh;
      b = second;
      d = first;
      keyLow = keyLow + 0x9e3779b9;
      keyHigh = keyHigh + 0xbb67ae85;
    }
    return {{a & Mask, b & Mask, c & Mask, d & Mask}};
  }
};

} // namespace firn

#endif
