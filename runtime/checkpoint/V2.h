// The V2 format, TensorFlow's "tensor bundle". PREFIX.index is a sorted table
// with a header under the empty key and an entry under each tensor's key. The
// entry of a partitioned tensor lists its slices, which have entries of their
// own. The files PREFIX.data-* hold the elements, back to back.

#ifndef FIRN_RUNTIME_CHECKPOINT_V2_H
#define FIRN_RUNTIME_CHECKPOINT_V2_H

#include "runtime/wire/Crc32c.h"

namespace firn::rt::checkpoint::v2 {

/// The fields of BundleHeaderProto, VersionDef and BundleEntryProto.
enum HeaderField : uint8_t { Shards = 1, Endianness = 2, Version = 3 };
enum VersionField : uint8_t { Producer = 1, MinConsumer = 2 };
enum EntryField : uint8_t {
  DType = 1,
  Shape = 2,
  Shard = 3,
  Offset = 4,
  Size = 5,
  Checksum = 6,
  Slices = 7,
};

inline constexpr uint64_t CurrentVersion = 1;

/// A tensor of strings is their lengths as varints, the masked checksum of the
/// lengths, and then their bytes. Checksums take each length in this form.
inline uint32_t addLength(uint32_t crc, uint64_t length) {
  return crc32c(&length, length > UINT32_MAX ? 8 : 4, crc);
}

} // namespace firn::rt::checkpoint::v2

#endif
