// The element types and the shapes of a checkpoint's tensors.

#ifndef FIRN_RUNTIME_CHECKPOINT_TYPES_H
#define FIRN_RUNTIME_CHECKPOINT_TYPES_H

#include "runtime/core/DType.h"

namespace firn::rt::checkpoint {

struct SavedType {
  const char *name;
  /// Whether its elements can be read, as those of `storage`.
  bool isPlain = false;
  firn_dtype storage = FIRN_UINT8;
};

/// Indexed by TensorFlow's DataType.
inline constexpr SavedType SavedTypes[] = {
    {"unknown"},
    {"float32", true, FIRN_FLOAT32},
    {"float64", true, FIRN_FLOAT64},
    {"int32", true, FIRN_INT32},
    {"uint8", true, FIRN_UINT8},
    {"int16", true, FIRN_INT16},
    {"int8", true, FIRN_INT8},
    {"string", true, FIRN_STRING},
    {"complex64", true, FIRN_COMPLEX64},
    {"int64", true, FIRN_INT64},
    {"bool", true, FIRN_BOOL},
    {"qint8", true, FIRN_INT8},
    {"quint8", true, FIRN_UINT8},
    {"qint32", true, FIRN_INT32},
    {"bfloat16", true, FIRN_BFLOAT16},
    {"qint16", true, FIRN_INT16},
    {"quint16", true, FIRN_UINT16},
    {"uint16", true, FIRN_UINT16},
    {"complex128", true, FIRN_COMPLEX128},
    {"float16", true, FIRN_FLOAT16},
    {"resource"},
    {"variant"},
    {"uint32", true, FIRN_UINT32},
    {"uint64", true, FIRN_UINT64},
    {"float8_e5m2", true, FIRN_UINT8},
    {"float8_e4m3fn", true, FIRN_UINT8},
    {"float8_e4m3fnuz", true, FIRN_UINT8},
    {"float8_e4m3b11fnuz", true, FIRN_UINT8},
    {"float8_e5m2fnuz", true, FIRN_UINT8},
    {"int4", true, FIRN_INT8},
    {"uint4", true, FIRN_UINT8},
    {"int2", true, FIRN_INT8},
    {"uint2", true, FIRN_UINT8},
};

inline const SavedType &getSavedType(int32_t dtype) {
  bool isKnown =
      static_cast<size_t>(dtype) < sizeof SavedTypes / sizeof *SavedTypes;
  return SavedTypes[isKnown ? dtype : 0];
}

/// TensorFlow's DataType for `dtype`.
inline int32_t findSavedType(firn_dtype dtype) {
  int32_t found = 1;
  while (SavedTypes[found].storage != dtype || !SavedTypes[found].isPlain ||
         *SavedTypes[found].name == 'q')
    ++found;
  return found;
}

/// Part of a tensor, with a start and a size for each of its axes. Null starts
/// are all 0.
struct Box {
  const int64_t *starts, *sizes;

  int64_t start(int64_t axis) const { return starts ? starts[axis] : 0; }
  int64_t end(int64_t axis) const { return start(axis) + sizes[axis]; }
};

/// -1 if a size is negative or the number overflows.
inline int64_t countElements(int64_t rank, const int64_t *sizes) {
  return countBytes(FIRN_UINT8, rank, sizes);
}

inline bool areEqual(int64_t rank, const int64_t *a, const int64_t *b) {
  return !rank || !__builtin_memcmp(a, b, rank * sizeof *a);
}

} // namespace firn::rt::checkpoint

#endif
