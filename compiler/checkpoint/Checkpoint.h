// Reads TensorFlow's checkpoints. The formats themselves are the runtime's
// (runtime/checkpoint), since compiled models read them too.

#ifndef FIRN_COMPILER_CHECKPOINT_CHECKPOINT_H
#define FIRN_COMPILER_CHECKPOINT_CHECKPOINT_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <memory>
#include <string>
#include <vector>

namespace firn {

/// What a checkpoint holds under one key. A partitioned variable is one tensor.
struct SavedTensor {
  llvm::StringRef key;
  /// TensorFlow's number for it: a proto::DataType.
  int dtype;
  llvm::ArrayRef<int64_t> shape;
  /// How many elements no partition holds.
  int64_t missing;

  /// False for a variant, such as the position of an iterator.
  bool isReadable() const;
};

/// "float32", "qint8", "variant" and so on, for a proto::DataType.
llvm::StringRef getSavedTypeName(int dtype);

/// "[3,4]" and "float32[3,4]", with ? for a negative size.
std::string describeShape(llvm::ArrayRef<int64_t> shape);
std::string describeType(int dtype, llvm::ArrayRef<int64_t> shape);

/// A box within a tensor.
struct SavedSlice {
  /// Of the whole tensor.
  llvm::SmallVector<int64_t, 4> shape;
  llvm::SmallVector<int64_t, 4> starts, sizes;

  /// Reads a non-empty `shape_and_slices` of a saver's op: "10 4 0,5:-".
  static llvm::Expected<SavedSlice> parse(llvm::StringRef text);
};

/// Elements in row-major order, whose checksum has been verified.
struct SavedValue {
  int dtype = 0;
  llvm::SmallVector<int64_t, 4> shape;
  /// Numbers. Where the file holds them in one piece this is the mapped file
  /// itself, at any alignment.
  llvm::ArrayRef<char> bytes;
  std::vector<llvm::StringRef> strings;
  /// Keeps `bytes` and `strings` valid, even after the Checkpoint is gone.
  std::shared_ptr<const void> owner;
};

/// Cheap to copy. An error names the file or the key and states the cause, and
/// further lines are advice.
class Checkpoint {
public:
  /// `path` is a prefix, any of the checkpoint's files, or its folder, which
  /// may be a SavedModel. Only the index is read.
  ///
  /// Unless it `followsLinks`, files that a folder or a state file leads to
  /// must really lie in that folder, and all files in `folder` if that is
  /// given.
  static llvm::Expected<Checkpoint>
  open(llvm::StringRef path, bool followsLinks, llvm::StringRef folder = "");

  /// What `path` turned out to mean.
  llvm::StringRef getPrefix() const;

  /// The index and the shards.
  std::vector<std::string> getFiles() const;
  /// Whether writing to `path` would replace one of its files.
  bool hasFile(llvm::StringRef path) const;

  /// Sorted by key.
  llvm::ArrayRef<SavedTensor> getTensors() const;
  /// Null if there is none.
  const SavedTensor *find(llvm::StringRef key) const;

  llvm::Expected<SavedValue> read(llvm::StringRef key) const;
  /// The box may cut across the partitions that were saved.
  llvm::Expected<SavedValue> read(llvm::StringRef key,
                                  const SavedSlice &slice) const;

  /// The boxes that are stored of one of its tensors, each in one piece. They
  /// need not cover it, since a saver may be given only some partitions.
  std::vector<SavedSlice> getPartitions(const SavedTensor &tensor) const;

private:
  struct Contents;
  explicit Checkpoint(std::shared_ptr<Contents> contents)
      : contents(std::move(contents)) {}

  std::shared_ptr<Contents> contents;
};

} // namespace firn

#endif
