// Numbers as unsigned integers that compare the same way.

#ifndef FIRN_RUNTIME_ORDER_KEYS_H
#define FIRN_RUNTIME_ORDER_KEYS_H

#include <stdint.h>

/// Calls `MACRO(suffix, type)` for each type that has keys. The compiler widens
/// every other dtype to one of these.
#define FIRN_FOR_EACH_KEYED_TYPE(MACRO)                                        \
  MACRO(int32, int32_t)                                                        \
  MACRO(int64, int64_t)                                                        \
  MACRO(float32, float)                                                        \
  MACRO(float64, double)

namespace firn::rt {

template <typename Key>
inline constexpr Key TopBit = Key(1) << (8 * sizeof(Key) - 1);

inline uint32_t toKey(int32_t x) { return uint32_t(x) ^ TopBit<uint32_t>; }
inline uint64_t toKey(int64_t x) { return uint64_t(x) ^ TopBit<uint64_t>; }

template <typename T> bool isNaN(T x) { return __builtin_isnan(double(x)); }

/// Both zeros have one key, and every NaN has the largest.
template <typename Key, typename Float> Key toFloatKey(Float x) {
  Key bits = __builtin_bit_cast(Key, x), magnitude = bits & ~TopBit<Key>;
  Key key =
      bits == magnitude ? TopBit<Key> + magnitude : TopBit<Key> - magnitude;
  return isNaN(x) ? ~Key(0) : key;
}
inline uint32_t toKey(float x) { return toFloatKey<uint32_t>(x); }
inline uint64_t toKey(double x) { return toFloatKey<uint64_t>(x); }

template <typename T> using KeyOf = decltype(toKey(T()));

} // namespace firn::rt

#endif
