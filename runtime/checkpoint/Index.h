// What a checkpoint holds, and where: the part of reading that depends on the
// version of the format.

#ifndef FIRN_RUNTIME_CHECKPOINT_INDEX_H
#define FIRN_RUNTIME_CHECKPOINT_INDEX_H

#include "runtime/checkpoint/Locate.h"
#include "runtime/checkpoint/Types.h"

namespace firn::rt::checkpoint {

/// A tensor or one partition of it, as a file holds it.
struct Piece {
  /// It lies inside the tensor.
  Box box;
  int32_t shard;
  /// V2: where it lies in the shard's file, and its masked checksum.
  uint64_t offset, bytes;
  uint32_t checksum;
  /// V1: a TensorProto.
  firn_string message;
  /// Null until it has been verified. Numbers may be at any alignment.
  const void *elements;
};

struct Entry {
  firn_string key;
  /// TensorFlow's DataType.
  int32_t dtype;
  int64_t rank;
  /// No size is negative, and their product does not overflow.
  const int64_t *shape;
  Piece *pieces;
  int64_t pieceCount;
};

struct Index {
  explicit Index(Job &job) : entries(job) {}

  Path getShardPath(int shard) const {
    if (!location.isV1)
      return getDataPath(location.prefix, shard, shards);
    if (!location.shards)
      return location.prefix;
    return Path("%s-%05d-of-%05d", location.prefix.text, shard, shards);
  }

  Location location;
  int shards = 0;
  /// Sorted by key.
  List<Entry> entries;
};

/// Each fills in an index that has its location.
bool readV1Index(Job &job, Index &index);
bool readV2Index(Job &job, Index &index);

/// Each sets `piece.elements`, and returns null or what is wrong with it.
/// `stored` is the piece's bytes in its data file.
const char *decodeV1Piece(Job &job, const Entry &entry, Piece &piece);
const char *decodeV2Piece(Job &job, const Entry &entry, Piece &piece,
                          firn_string stored);

} // namespace firn::rt::checkpoint

#endif
