// The hashes that SparseCrossHashed takes of a column's values.

#include "runtime/text/Hashes.h"

namespace firn::rt {

static uint64_t hash(Text bytes, bool isStrong, const uint64_t *salt) {
  return isStrong ? sipHash64(bytes, salt[0], salt[1]) : fingerprint64(bytes);
}

extern "C" void firn_rt_cross_hash_strings(firn_instance *, const char *,
                                           const Text *values, int64_t count,
                                           int64_t isStrong,
                                           const uint64_t *salt,
                                           uint64_t *hashes) {
  for (int64_t i = 0; i < count; ++i)
    hashes[i] = hash(values[i], isStrong, salt);
}

/// TensorFlow reads only the low four bytes of each.
extern "C" void firn_rt_cross_hash_integers(firn_instance *, const char *,
                                            const int64_t *values,
                                            int64_t count, int64_t isStrong,
                                            const uint64_t *salt,
                                            uint64_t *hashes) {
  for (int64_t i = 0; i < count; ++i)
    hashes[i] =
        hash({reinterpret_cast<const char *>(values + i), 4}, isStrong, salt);
}

} // namespace firn::rt
