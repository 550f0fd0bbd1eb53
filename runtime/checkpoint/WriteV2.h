// Writes the contents of a V2 checkpoint's files.

#ifndef FIRN_RUNTIME_CHECKPOINT_WRITEV2_H
#define FIRN_RUNTIME_CHECKPOINT_WRITEV2_H

#include "runtime/checkpoint/NewFile.h"
#include "runtime/checkpoint/SortedTable.h"
#include "runtime/checkpoint/Types.h"

namespace firn::rt::checkpoint {

/// A tensor to save, or one partition of it.
struct Item {
  firn_string key;
  /// TensorFlow's DataType, a plain one.
  int32_t dtype;
  int64_t rank;
  /// Of the whole tensor.
  const int64_t *shape;
  Box box;
  /// Those of the box.
  const void *elements;
};

/// Writes the elements to shard 0, and returns the rows of the index. Sorts
/// `items`, in which only the partitions of one tensor share a key.
List<Row> writeData(Job &job, List<Item> &items, NewFile &data);

void writeIndex(Job &job, List<Row> &rows, int shards, NewFile &index);

} // namespace firn::rt::checkpoint

#endif
