// A vector of one cache line, which LLVM splits into the target's registers.

#ifndef FIRN_RUNTIME_CORE_VECTOR_H
#define FIRN_RUNTIME_CORE_VECTOR_H

#include <stdint.h>

namespace firn::rt {

template <typename T> inline constexpr int64_t Lanes = 64 / sizeof(T);

/// Functions take these by reference: the ABI of a value depends on the target.
template <typename T, int64_t Count = Lanes<T>>
using Vector = T __attribute__((ext_vector_type(Count)));

/// These need no alignment.
template <typename V, typename T> void loadVector(V &vector, const T *from) {
  __builtin_memcpy(&vector, from, sizeof vector);
}
template <typename V, typename T> void storeVector(const V &vector, T *to) {
  __builtin_memcpy(to, &vector, sizeof vector);
}

} // namespace firn::rt

#endif
