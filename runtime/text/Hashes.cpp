// Hashes strings, and puts them in buckets.

#include "runtime/text/Hashes.h"

#include "runtime/core/Parallel.h"

namespace firn::rt {

/// Calls `absorb` on each whole little-endian word, and returns the rest as
/// one.
static uint64_t forEachWord(Text text, auto absorb) {
  uint64_t word = 0;
  for (; text.size >= 8; text = dropFront(text, 8)) {
    memcpy(&word, text.data, 8);
    absorb(word);
  }
  for (word = 0; text.size; --text.size)
    word = word << 8 | uint8_t(text.data[text.size - 1]);
  return word;
}

uint64_t hash64(Text text) {
  constexpr uint64_t Multiplier = 0xc6a4a7935bd1e995, Seed = 0xdecafcaffe;
  auto mix = [](uint64_t x) { return x ^ (x >> 47); };
  uint64_t hash = Seed ^ (text.size * Multiplier);
  uint64_t rest = forEachWord(text, [&](uint64_t word) {
    hash = (hash ^ (mix(word * Multiplier) * Multiplier)) * Multiplier;
  });
  if (text.size % 8)
    hash = (hash ^ rest) * Multiplier;
  return mix(mix(hash) * Multiplier);
}

uint64_t sipHash64(Text text, uint64_t key0, uint64_t key1) {
  uint64_t v0 = key0 ^ 0x736f6d6570736575, v1 = key1 ^ 0x646f72616e646f6d;
  uint64_t v2 = key0 ^ 0x6c7967656e657261, v3 = key1 ^ 0x7465646279746573;
  auto step = [](uint64_t &sum, uint64_t &x, int bits) {
    sum += x;
    x = __builtin_rotateleft64(x, bits) ^ sum;
  };
  auto round = [&] {
    step(v0, v1, 13);
    step(v2, v3, 16);
    v0 = __builtin_rotateleft64(v0, 32);
    step(v2, v1, 17);
    step(v0, v3, 21);
    v2 = __builtin_rotateleft64(v2, 32);
  };
  auto absorb = [&](uint64_t word) {
    v3 ^= word;
    round();
    round();
    v0 ^= word;
  };
  absorb(forEachWord(text, absorb) | uint64_t(text.size) << 56);
  v2 ^= 0xff;
  for (int i = 0; i < 4; ++i)
    round();
  return v0 ^ v1 ^ v2 ^ v3;
}

/// A hash branches on the size, which in text is unpredictable. Taking a block
/// of strings in the order of their sizes costs less than those branches do.
[[gnu::always_inline]] static void
hashBySize(const Text *strings, int64_t count, uint64_t *hashes, auto hash) {
  constexpr int64_t Block = 256, Sizes = 18, WorthSorting = 64;
  for (; count >= WorthSorting;
       count -= Block, strings += Block, hashes += Block) {
    uint8_t members[Sizes][Block];
    int32_t counts[Sizes] = {};
    for (int64_t i = 0; i < count && i < Block; ++i) {
      int64_t size = __builtin_elementwise_min(strings[i].size, Sizes - 1);
      members[size][counts[size]++] = uint8_t(i);
    }
    for (int64_t size = 0; size < Sizes; ++size)
      for (int32_t i = 0; i < counts[size]; ++i)
        hashes[members[size][i]] = hash(strings[members[size][i]]);
  }
  for (int64_t i = 0; i < count; ++i)
    hashes[i] = hash(strings[i]);
}

[[gnu::always_inline]] static void hashAll(firn_instance *instance,
                                           const Text *strings, int64_t count,
                                           uint64_t *hashes, auto hash) {
  constexpr int64_t CyclesPerString = 15;
  parallelFor(instance, count, count * CyclesPerString,
              [&](int64_t begin, int64_t end) {
                hashBySize(strings + begin, end - begin, hashes + begin, hash);
              });
}

// Compiled code takes the remainders, with a divisor that it knows.

extern "C" void firn_rt_fingerprint(firn_instance *instance, const char *,
                                    const Text *strings, int64_t count,
                                    uint64_t *hashes) {
  hashAll(instance, strings, count, hashes,
          [](Text text) { return fingerprint64(text); });
}

extern "C" void firn_rt_hash(firn_instance *instance, const char *,
                             const Text *strings, int64_t count,
                             uint64_t *hashes) {
  hashAll(instance, strings, count, hashes,
          [](Text text) { return hash64(text); });
}

extern "C" void firn_rt_sip_hash(firn_instance *instance, const char *,
                                 const Text *strings, int64_t count,
                                 int64_t key0, int64_t key1, uint64_t *hashes) {
  hashAll(instance, strings, count, hashes,
          [=](Text text) { return sipHash64(text, key0, key1); });
}

/// Of each of `count` rows of `size` bytes.
extern "C" void firn_rt_fingerprint_rows(firn_instance *, const char *,
                                         const char *rows, int64_t count,
                                         int64_t size, uint64_t *hashes) {
  for (int64_t i = 0; i < count; ++i)
    hashes[i] = fingerprint64({rows + i * size, size});
}

} // namespace firn::rt
