// The facts about each element type, and the sizes of tensors of them.

#ifndef FIRN_RUNTIME_CORE_DTYPE_H
#define FIRN_RUNTIME_CORE_DTYPE_H

#include "firn/runtime.h"

namespace firn::rt {

struct DTypeInfo {
  const char *name;
  const char *cType;
  /// NumPy's letter. It saves bfloat16 as opaque bytes, 'V'.
  char kind;
  int bytes;
};

/// Indexed by firn_dtype.
inline constexpr DTypeInfo DTypes[] = {
    {"bool", "bool", 'b', 1},
    {"int8", "int8_t", 'i', 1},
    {"int16", "int16_t", 'i', 2},
    {"int32", "int32_t", 'i', 4},
    {"int64", "int64_t", 'i', 8},
    {"uint8", "uint8_t", 'u', 1},
    {"uint16", "uint16_t", 'u', 2},
    {"uint32", "uint32_t", 'u', 4},
    {"uint64", "uint64_t", 'u', 8},
    {"float16", "uint16_t", 'f', 2},
    {"bfloat16", "uint16_t", 'V', 2},
    {"float32", "float", 'f', 4},
    {"float64", "double", 'f', 8},
    {"complex64", "firn_complex64", 'c', 8},
    {"complex128", "firn_complex128", 'c', 16},
    {"string", "firn_string", 'S', sizeof(firn_string)},
};

inline bool isDynamic(const firn_tensor_info &info) {
  for (int32_t axis = 0; axis < info.rank; ++axis)
    if (info.shape[axis] < 0)
      return true;
  return false;
}

/// Whether the instance owns this output, and not the caller.
inline bool isView(const firn_tensor_info &output) {
  return output.dtype == FIRN_STRING || isDynamic(output);
}

/// The size of a tensor, or -1 if a size is negative or a stride overflows.
inline int64_t countBytes(firn_dtype dtype, int64_t rank,
                          const int64_t *shape) {
  int64_t bytes = DTypes[dtype].bytes;
  bool empty = false;
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (shape[axis] == 0)
      empty = true;
    else if (shape[axis] < 0 ||
             __builtin_mul_overflow(bytes, shape[axis], &bytes))
      return -1;
  }
  return empty ? 0 : bytes;
}

} // namespace firn::rt

#endif
