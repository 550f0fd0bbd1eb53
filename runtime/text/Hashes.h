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

/// MurmurHash64A with the seed of StringToHashBucket.
uint64_t hash64(Text text);

/// The same of many strings, on several threads.
extern "C" void firn_rt_hash(firn_instance *instance, const char *node,
                             const Text *strings, int64_t count,
                             uint64_t *hashes);

/// SipHash-2-4, of StringToHashBucketStrong and SparseCrossHashed.
uint64_t sipHash64(Text text, uint64_t key0, uint64_t key1);

} // namespace firn::rt

#endif
