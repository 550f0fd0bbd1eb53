// Opens, buffers and finds files.

#include "runtime/data/Files.h"

#include "runtime/core/Growing.h"
#include "runtime/text/Arena.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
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
} // namespace

/// Writes a path for the C library. False if it holds a zero byte.
static bool terminate(Text name, Array<char> &path) {
  if (Text scheme = literal("file://"); startsWith(name, scheme))
    name = dropFront(name, scheme.size);
  path.truncate(0);
  char *room = path.extend(name.size + 1);
  if (room)
    *copyTo(room, name) = 0;
  return room && int64_t(strlen(room)) == name.size;
}

Compression Compression::choose(firn_instance *instance, const char *node,
                                Text type, intptr_t inflater) {
  bool isGzip = areEqual(type, literal("GZIP"));
  if (isGzip || areEqual(type, literal("ZLIB")))
    return {__builtin_bit_cast(decltype(inflate), inflater), isGzip};
  if (type.size)
    fail(instance, FIRN_NODE_FAILED,
         "%.512s: the compression type must be \"\", \"ZLIB\" or \"GZIP\", not "
         "%s",
         node, Quoted(type).text);
  return {};
}

FileCursor::FileCursor(Dataset &dataset, const Compression &compression)
    : Cursor(dataset), compression(compression), path(instance),
      buffer(instance) {}

void FileCursor::open(Text name) {
  if (!terminate(name, path))
    return dataset->refuse("the path %s holds a zero byte", Quoted(name).text);
  Ref<File> file = make<File>(instance, instance, path.begin());
  if (!file)
    return;
  if (file->problem)
    return dataset->refuse("cannot open '%s': %s", path.begin(), file->problem);
  source = file;
  fileSize = compression.inflate ? -1 : file->getSize();
  if (compression.inflate)
    source = compression.inflate(source, compression.isGzip);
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

bool FileCursor::skip(int64_t count) {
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
  dataset->refuse("'%.400s': %s", path.begin(), cause);
  return nullptr;
}

} // namespace firn::rt::data

using namespace firn::rt;
using namespace firn::rt::data;

static int compareBytes(const void *left, const void *right) {
  Text a = *static_cast<const Text *>(left);
  Text b = *static_cast<const Text *>(right);
  int order = memcmp(a.data, b.data, a.size < b.size ? a.size : b.size);
  return order ? order : (a.size > b.size) - (a.size < b.size);
}

/// The paths that match any of the patterns, sorted by their bytes.
extern "C" void firn_rt_matching_files(firn_instance *instance,
                                       const char *node, const Text *patterns,
                                       int64_t count, SizedResult *results) {
  Growing<Text> paths(instance, node);
  Array<char> pattern(instance);
  for (int64_t i = 0; i < count; ++i) {
    if (!terminate(patterns[i], pattern))
      continue;
    glob_t found = {};
    if (glob(pattern.begin(), GLOB_NOSORT | GLOB_PERIOD, nullptr, &found) ==
        GLOB_NOSPACE)
      fail(instance, FIRN_OUT_OF_MEMORY, "%.512s: out of memory", node);
    for (size_t j = 0; j < found.gl_pathc; ++j) {
      const char *path = found.gl_pathv[j], *name = basename(path);
      if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
        paths.push(copyText(instance, node, {path, int64_t(strlen(path))}));
    }
    globfree(&found);
  }
  if (paths.size() && !firn_rt_failed(instance))
    qsort(paths.begin(), paths.size(), sizeof(Text), compareBytes);
  results[0] = paths.release();
}
