// Puts the runtime's reader of checkpoints into the compiler's terms.

#include "compiler/checkpoint/Checkpoint.h"

#include "runtime/checkpoint/Reader.h"
#include "runtime/core/Heap.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"

using namespace llvm;

namespace firn {
namespace format = rt::checkpoint;

StringRef getSavedTypeName(int dtype) {
  return format::getSavedType(dtype).name;
}

bool SavedTensor::isReadable() const {
  return format::getSavedType(dtype).isPlain;
}

std::string describeShape(ArrayRef<int64_t> shape) {
  auto sizes = map_range(shape, [](int64_t size) {
    return size < 0 ? std::string("?") : std::to_string(size);
  });
  return "[" + join(sizes, ",") + "]";
}

std::string describeType(int dtype, ArrayRef<int64_t> shape) {
  return getSavedTypeName(dtype).str() + describeShape(shape);
}

static bool isInside(const SavedSlice &slice) {
  return slice.starts.size() == slice.shape.size() &&
         slice.sizes.size() == slice.shape.size() &&
         all_of(zip(slice.starts, slice.sizes, slice.shape), [](auto axis) {
           auto [start, size, whole] = axis;
           return start >= 0 && size >= 0 && whole >= 0 &&
                  size <= whole - start;
         });
}

Expected<SavedSlice> SavedSlice::parse(StringRef text) {
  SmallVector<StringRef> words, extents;
  SplitString(text, words);
  if (!words.empty())
    SplitString(words.pop_back_val(), extents, ":");
  SavedSlice slice;
  bool isValid = !words.empty() && words.size() == extents.size();
  for (auto [word, extent] : zip(words, extents)) {
    isValid &= to_integer(word, slice.shape.emplace_back(), 10);
    int64_t start = 0, size = slice.shape.back();
    auto [first, second] = extent.split(',');
    isValid &= extent == "-" ||
               (to_integer(first, start, 10) && to_integer(second, size, 10));
    slice.starts.push_back(start);
    slice.sizes.push_back(size);
  }
  if (!isValid || !isInside(slice))
    return createStringError("'" + text + "' is no shape and slice");
  return slice;
}

struct Checkpoint::Contents {
  Error takeError() {
    Error error = createStringError(Twine(job.getMessage()));
    job.forgetFailure();
    return error;
  }

  Expected<const format::Entry &> get(StringRef key) const {
    if (const format::Entry *entry =
            reader.find({key.data(), static_cast<int64_t>(key.size())}))
      return *entry;
    return createStringError("the checkpoint '" + Twine(reader.getPrefix()) +
                             "' has no '" + key + "'");
  }

  format::Job job{rt::Heap};
  format::Reader reader{job};
  std::vector<SavedTensor> tensors;
};

Expected<Checkpoint> Checkpoint::open(StringRef path, bool followsLinks,
                                      StringRef folder) {
  auto contents = std::make_shared<Contents>();
  if (!followsLinks)
    contents->job.refuseLinksOut();
  if (!folder.empty())
    contents->job.confine(folder.str().c_str());
  if (!contents->reader.open(path.str().c_str()))
    return contents->takeError();
  for (const format::Entry &entry : contents->reader.getIndex().entries) {
    int64_t missing = format::countElements(entry.rank, entry.shape);
    for (const format::Piece &piece : ArrayRef(entry.pieces, entry.pieceCount))
      missing -=
          std::min(missing, format::countElements(entry.rank, piece.box.sizes));
    contents->tensors.push_back(
        {StringRef(entry.key.data, entry.key.size), entry.dtype,
         ArrayRef<int64_t>(entry.shape, entry.rank), missing});
  }
  return Checkpoint(std::move(contents));
}

StringRef Checkpoint::getPrefix() const { return contents->reader.getPrefix(); }

std::vector<std::string> Checkpoint::getFiles() const {
  const format::Index &index = contents->reader.getIndex();
  std::vector<std::string> files;
  auto add = [&](const format::Path &file) {
    // A V1 checkpoint has no index, and a shard that nothing reads may be gone.
    if (sys::fs::exists(file.text))
      files.emplace_back(file.text);
  };
  add(format::getIndexPath(index.location.prefix));
  for (int shard : seq(index.shards))
    add(index.getShardPath(shard));
  return files;
}

bool Checkpoint::hasFile(StringRef path) const {
  return any_of(getFiles(), [&](const std::string &file) {
    return sys::fs::equivalent(path, file);
  });
}

ArrayRef<SavedTensor> Checkpoint::getTensors() const {
  return contents->tensors;
}

const SavedTensor *Checkpoint::find(StringRef key) const {
  ArrayRef<SavedTensor> tensors = getTensors();
  const SavedTensor *found = partition_point(
      tensors, [&](const SavedTensor &tensor) { return tensor.key < key; });
  return found != tensors.end() && found->key == key ? found : nullptr;
}

std::vector<SavedSlice>
Checkpoint::getPartitions(const SavedTensor &tensor) const {
  const format::Entry &entry = cantFail(contents->get(tensor.key));
  std::vector<SavedSlice> partitions;
  for (const format::Piece &piece : ArrayRef(entry.pieces, entry.pieceCount)) {
    SavedSlice &slice = partitions.emplace_back();
    slice.shape = to_vector<4>(tensor.shape);
    for (int64_t axis : seq(entry.rank)) {
      slice.starts.push_back(piece.box.start(axis));
      slice.sizes.push_back(piece.box.sizes[axis]);
    }
  }
  return partitions;
}

Expected<SavedValue> Checkpoint::read(StringRef key) const {
  SavedSlice whole;
  if (const SavedTensor *tensor = find(key)) {
    whole.sizes = whole.shape = to_vector<4>(tensor->shape);
    whole.starts.resize(whole.shape.size());
  }
  return read(key, whole);
}

Expected<SavedValue> Checkpoint::read(StringRef key,
                                      const SavedSlice &slice) const {
  Expected<const format::Entry &> entry = contents->get(key);
  if (!entry)
    return entry.takeError();
  ArrayRef<int64_t> shape(entry->shape, entry->rank);
  if (shape != ArrayRef(slice.shape) || !isInside(slice))
    return createStringError(
        "'" + key + "' is " + describeType(entry->dtype, shape) + " in '" +
        getPrefix() + "', but its shape in the graph makes it " +
        describeType(entry->dtype, slice.shape));
  const void *elements =
      contents->reader.read(*entry, {slice.starts.data(), slice.sizes.data()});
  if (!elements)
    return contents->takeError();

  SavedValue value = {entry->dtype, slice.sizes, {}, {}, contents};
  firn_dtype dtype = format::getSavedType(entry->dtype).storage;
  size_t bytes = rt::countBytes(dtype, entry->rank, slice.sizes.data());
  if (dtype != FIRN_STRING) {
    value.bytes = {static_cast<const char *>(elements), bytes};
    value.owner.reset(value.bytes.data(),
                      [contents = contents, bytes](const char *data) {
                        contents->job.evict({data, int64_t(bytes)});
                      });
    return value;
  }
  for (firn_string string : ArrayRef(static_cast<const firn_string *>(elements),
                                     bytes / sizeof(firn_string)))
    value.strings.emplace_back(string.data, string.size);
  return value;
}

} // namespace firn
