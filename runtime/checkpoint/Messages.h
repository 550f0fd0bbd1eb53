// The messages and keys for shapes and slices, which both formats share.

#ifndef FIRN_RUNTIME_CHECKPOINT_MESSAGES_H
#define FIRN_RUNTIME_CHECKPOINT_MESSAGES_H

#include "runtime/checkpoint/Index.h"

namespace firn::rt::checkpoint {

void appendNumberField(Bytes &message, uint32_t field, uint64_t value);
void appendBytesField(Bytes &message, uint32_t field, firn_string bytes);

/// Sets the entry's shape from a TensorShapeProto. False if it is malformed.
bool parseShape(Job &job, firn_string message, Entry &entry);
Bytes printShape(Job &job, int64_t rank, const int64_t *shape);

/// The size by which a slice, as written, says that it takes a whole axis.
inline constexpr int64_t WholeAxis = -1;

/// Reads a TensorSliceProto of `entry`: as it is written, and with real sizes.
/// False if it is malformed or reaches outside the tensor.
bool parseSlice(Job &job, firn_string message, const Entry &entry, Box &written,
                Box &box);
Bytes printSlice(Job &job, int64_t rank, Box written);

/// The key of one partition. It starts with a zero byte, unlike a tensor's.
Bytes makeSliceKey(Job &job, firn_string key, int64_t rank, Box written);

} // namespace firn::rt::checkpoint

#endif
