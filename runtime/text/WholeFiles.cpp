// Strings whose size is known only once they have been read: files, and
// compressed data.

#include "runtime/text/Arena.h"
#include "runtime/text/FilePath.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#define ZLIB_CONST
#include <zlib.h>

namespace firn::rt {

/// The room that is asked for at a time.
constexpr int64_t StepBytes = 16 << 10;

/// Returns an `errno`.
static int readFile(int descriptor, TextWriter &out) {
  struct stat status;
  if (fstat(descriptor, &status))
    return errno;
  // A pipe has no size, and a file may grow.
  for (int64_t left = status.st_size;;) {
    int64_t wanted = left > 0 ? left : StepBytes;
    char *room = out.reserve(left > 0 ? left + StepBytes : wanted);
    if (!room)
      return ENOMEM;
    ssize_t count = read(descriptor, room, wanted);
    if (count > 0) {
      out.advanceTo(room + count);
      left -= count;
    } else if (count == 0 || errno != EINTR) {
      return count ? errno : 0;
    }
  }
}

extern "C" void firn_rt_read_file(firn_instance *instance, const char *node,
                                  const Text *path, Text *contents) {
  FilePath file;
  if (!file.set(*path))
    return failOnElement(instance, node, 0, "%s is not a path",
                         Quoted(*path).text);
  TextWriter out(instance, node);
  int descriptor = open(file.text, O_RDONLY | O_CLOEXEC);
  if (int error = descriptor < 0 ? errno : readFile(descriptor, out))
    failInNode(instance, FIRN_NODE_FAILED, node, "cannot read '%.400s': %s",
               file.text, strerror(error));
  if (descriptor >= 0)
    close(descriptor);
  *contents = out.finish();
}

/// Returns zlib's status. Streams that follow each other are joined.
static int inflateAll(z_stream &stream, Text text, TextWriter &out) {
  stream.next_in = reinterpret_cast<const Bytef *>(text.data);
  int status = Z_OK;
  while (status == Z_OK || (status == Z_STREAM_END && text.size)) {
    char *room = out.reserve(StepBytes);
    if (!room)
      return Z_MEM_ERROR;
    uInt given = __builtin_elementwise_min(text.size, int64_t{INT_MAX});
    stream.avail_in = given;
    stream.next_out = reinterpret_cast<Bytef *>(room);
    stream.avail_out = StepBytes;
    if ((status = inflate(&stream, Z_NO_FLUSH)) == Z_STREAM_END)
      inflateReset(&stream);
    text = dropFront(text, given - stream.avail_in);
    out.advanceTo(room + StepBytes - stream.avail_out);
  }
  return status;
}

extern "C" void firn_rt_decompress(firn_instance *instance, const char *node,
                                   const Text *strings, int64_t count,
                                   int64_t isGzip, Text *expanded) {
  constexpr int GzipBits = 16;
  z_stream stream = {};
  if (inflateInit2(&stream, MAX_WBITS + (isGzip ? GzipBits : 0)) != Z_OK) {
    failForMemory(instance, node);
    return;
  }
  TextWriter out(instance, node);
  for (int64_t i = 0; i < count && !firn_rt_failed(instance); ++i) {
    if (strings[i].size && inflateAll(stream, strings[i], out) != Z_STREAM_END)
      failOnElement(instance, node, i, "is not valid %s data: %s",
                    isGzip ? "gzip" : "zlib",
                    stream.msg ? stream.msg : "it is cut short");
    expanded[i] = out.finish();
  }
  inflateEnd(&stream);
}

} // namespace firn::rt
