// Decompresses a stream of bytes with zlib.

#include "runtime/data/Files.h"

#include <zlib.h>

using namespace firn::rt;
using namespace firn::rt::data;

namespace {
/// Streams may follow one another, as in files that were joined with `cat`.
class Inflater : public ByteSource {
public:
  Inflater(const Ref<ByteSource> &source, bool isGzip)
      : ByteSource(source->instance), source(source) {
    constexpr int GzipHeader = 16;
    if (inflateInit2(&stream, MAX_WBITS + (isGzip ? GzipHeader : 0)) != Z_OK)
      fail(instance, FIRN_OUT_OF_MEMORY, "out of memory for zlib");
  }
  ~Inflater() override { inflateEnd(&stream); }

  int64_t read(char *to, int64_t most) override {
    stream.next_out = reinterpret_cast<Bytef *>(to);
    stream.avail_out = most;
    while (stream.avail_out == most && !problem && step())
      ;
    // What came before the damage is given first.
    return stream.avail_out < most ? most - stream.avail_out : problem ? -1 : 0;
  }

private:
  /// False at the end.
  bool step() {
    int result = isInside ? inflate(&stream, Z_NO_FLUSH) : Z_BUF_ERROR;
    if (result == Z_STREAM_END) {
      inflateReset(&stream);
      isInside = stream.avail_in > 0;
    } else if (result == Z_BUF_ERROR) {
      return refill();
    } else if (result != Z_OK) {
      problem = "it is damaged, or not compressed as the dataset says";
    }
    return true;
  }

  bool refill() {
    int64_t got = source->read(compressed, sizeof compressed);
    if (got < 0)
      problem = source->problem;
    else if (!got && isInside)
      problem = "it ends in the middle of the compressed data";
    stream.next_in = reinterpret_cast<Bytef *>(compressed);
    stream.avail_in = got > 0 ? got : 0;
    return isInside = got > 0;
  }

  Ref<ByteSource> source;
  z_stream stream = {};
  bool isInside = false;
  char compressed[32 << 10];
};
} // namespace

/// Gives the function for `Compression::choose`.
extern "C" void
firn_rt_data_inflater(firn_instance *, const char *,
                      decltype(Compression::inflate) *inflater) {
  *inflater = [](const Ref<ByteSource> &source, bool isGzip) {
    return Ref<ByteSource>(make<Inflater>(source->instance, source, isGzip));
  };
}
