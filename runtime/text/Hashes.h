// TensorFlow's hashes of strings, bit for bit.

#ifndef FIRN_RUNTIME_TEXT_HASHES_H
#define FIRN_RUNTIME_TEXT_HASHES_H

#include "runtime/text/Text.h"

/// From FarmHash, whose own header needs the C++ library.
namespace util {
uint64_t Fingerprint64(const char *data, size_t size); // NOLINT
} // namespace util

namespace firn::rt {

/// Of StringToHashBucketFast, SparseCross and Fingerprint.
inline uint64_t fingerprint64(Text text) {
  return util::Fingerprint64(text.data, text.size);
}

/// Combines two fingerprints into that of the pair.
inline uint64_t fingerprintCat64(uint64_t first, uint64_t second) {
  constexpr uint64_t Multiplier = 0xc6a4a7935bd1e995;
  auto mix = [](uint64_t x) { return x ^ (x >> 47); };
  uint64_t hash = first ^ Multiplier ^ (mix(second * Multiplier) * Multiplier);
  return mix(mix(hash * Multiplier) * Multiplier);
}

/// MurmurHash64A with the seed of StringToHashBucket.
uint64_t hash64(Text text);

/// SipHash-2-4, of StringToHashBucketStrong and SparseCrossHashed.
uint64_t sipHash64(Text text, uint64_t key0, uint64_t key1);

} // namespace firn::rt

#endif
