// Opens and buffers files.

#include "runtime/data/Files.h"

#include "runtime/tables/TableView.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

namespace firn::rt::data {

/// Large enough to hide the system calls, and small enough to stay in cache.
static constexpr int64_t ReadBytes = 64 << 10;

namespace {
class File : public ByteSource {
public:
  File(firn_instance *instance, const char *path)
      : ByteSource(instance), descriptor(::open(path, O_RDONLY | O_CLOEXEC)) {
    if (descriptor < 0)
      problem = strerror(errno);
  }
  ~File() override {
    if (descriptor >= 0)
      close(descriptor);
  }

  int64_t read(char *to, int64_t most) override {
    int64_t count = TEMP_FAILURE_RETRY(::read(descriptor, to, most));
    if (count < 0)
      problem = strerror(errno);
    return count;
  }

  int64_t getSize() const {
    struct stat status;
    bool isRegular = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
    return isRegular ? status.st_size : -1;
  }

private:
  int descriptor;
};

class EmbeddedFile : public ByteSource {
public:
  EmbeddedFile(firn_instance *instance, Text contents)
      : ByteSource(instance), rest(contents) {}

  int64_t read(char *to, int64_t most) override {
    int64_t count = __builtin_elementwise_min(most, rest.size);
    copyTo(to, {rest.data, count});
    rest = dropFront(rest, count);
    return count;
  }

private:
  Text rest;
};
} // namespace

Compression Compression::choose(firn_instance *instance, const char *node,
                                Text type, intptr_t inflater) {
  bool isGzip = areEqual(type, literal("GZIP"));
  if (isGzip || areEqual(type, literal("ZLIB")))
    return {__builtin_bit_cast(decltype(inflate), inflater), isGzip};
  if (type.size)
    failInNode(instance, FIRN_NODE_FAILED, node,
               "the compression type must be \"\", \"ZLIB\" or \"GZIP\", not "
               "%s",
               Quoted(type).text);
  return {};
}

FileCursor::FileCursor(Dataset &dataset, const Compression &compression)
    : Cursor(dataset), compression(compression), buffer(instance) {}

void FileCursor::openSource(Text name) {
  const Record &held = *dataset->held;
  auto assets = TableView::ofImage(
      static_cast<const TableHeader *>(held.get()[held.spec.count - 1].data));
  if (int64_t asset = assets.find(&name); asset != TableView::Missing) {
    Text contents = assets.getText(assets.getValue(asset));
    source = make<EmbeddedFile>(instance, instance, contents);
    fileSize = contents.size;
    return;
  }
  Ref<File> file = make<File>(instance, instance, path.text);
  if (!file)
    return;
  if (file->problem)
    return dataset->refuse("cannot open '%s': %s", path.text, file->problem);
  source = file;
  fileSize = file->getSize();
}

void FileCursor::open(Text name) {
  if (!path.set(name))
    return dataset->refuse("%s is not a path", Quoted(name).text);
  openSource(name);
  if (hasFailed())
    return;
  if (compression.inflate) {
    source = compression.inflate(source, compression.isGzip);
    fileSize = -1;
  }
  buffer.truncate(0);
  consumed = dropped = recordCount = 0;
  isDrained = false;
  if (source)
    startFile();
}

Element FileCursor::next() {
  const firn_tensor &paths = *dataset->getTensors();
  while (true) {
    if (Element element = source ? readRecord() : nullptr) {
      ++recordCount;
      return element;
    }
    recordCount += isKept;
    if (!isKept)
      source = {};
    isKept = false;
    if (hasFailed() || fileCount == countValues(paths))
      return nullptr;
    open(static_cast<const Text *>(paths.data)[fileCount++]);
    if (hasFailed())
      source = {};
  }
}

/// The buffer grows only as bytes arrive, whatever a record claims its size is.
bool FileCursor::fill(int64_t count) {
  buffer.dropFront(consumed);
  dropped += consumed;
  consumed = 0;
  while (buffer.size() < count && !isDrained) {
    char *room = buffer.extend(ReadBytes);
    if (!room)
      return false;
    int64_t got = source->read(room, ReadBytes);
    buffer.truncate(room - buffer.begin() + (got > 0 ? got : 0));
    isDrained = got <= 0;
    if (got < 0)
      refuse("cannot read it: %s", source->problem);
  }
  return buffer.size() >= count;
}

bool FileCursor::skipBytes(int64_t count) {
  while (count > 0 && want(1)) {
    int64_t part = count < getBytes().size ? count : getBytes().size;
    consume(part);
    count -= part;
  }
  return count <= 0;
}

Element FileCursor::refuse(const char *format, ...) {
  char cause[sizeof instance->message];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(cause, sizeof cause, format, arguments);
  va_end(arguments);
  dataset->refuse("'%.400s': %s", path.text, cause);
  return nullptr;
}

} // namespace firn::rt::data
