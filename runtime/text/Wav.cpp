// Finds the samples of a WAV file.

#include "runtime/text/Text.h"
#include "runtime/wire/Protobuf.h"

namespace firn::rt {
namespace {

struct WavFormat {
  int64_t channels, rate, samples;
};

} // namespace

/// Returns what is wrong with the file, or null.
static const char *parseWav(Text contents, WavFormat &format, Text &data) {
  ByteReader file(contents);
  Text container = file.bytes(4);
  file.fixed<uint32_t>();
  if (!areEqual(container, literal("RIFF")) ||
      !areEqual(file.bytes(4), literal("WAVE")))
    return "is not a WAV file";

  format = {};
  data = {};
  while (!file.atEnd()) {
    Text name = file.bytes(4);
    uint64_t size = file.fixed<uint32_t>();
    if (areEqual(name, literal("fmt ")) && !format.channels) {
      ByteReader chunk(file.bytes(size));
      bool isPcm = chunk.fixed<uint16_t>() == 1;
      format.channels = chunk.fixed<uint16_t>();
      format.rate = chunk.fixed<uint32_t>();
      int64_t bytesPerSecond = chunk.fixed<uint32_t>();
      int64_t bytesPerSample = chunk.fixed<uint16_t>();
      if ((chunk.fixed<uint16_t>() != 16 || !isPcm) && !chunk.isDamaged())
        return "is a WAV file, but only 16-bit PCM can be decoded";
      if (chunk.isDamaged() || !format.channels ||
          bytesPerSample != 2 * format.channels ||
          bytesPerSecond != bytesPerSample * format.rate)
        return "is a WAV file with a damaged format chunk";
    } else if (areEqual(name, literal("data"))) {
      if (data.data || !format.channels)
        return "is a WAV file with a misplaced data chunk";
      data = file.bytes(size);
      format.samples = data.size / (2 * format.channels);
    } else {
      // Writers get the size of a last chunk of metadata wrong.
      file.bytes(__builtin_elementwise_min(size, uint64_t(file.rest().size)));
    }
  }
  if (file.isDamaged())
    return "is a WAV file that is cut short";
  return data.data ? nullptr : "is a WAV file with no data chunk";
}

extern "C" void firn_rt_parse_wav(firn_instance *instance, const char *node,
                                  const Text *contents, WavFormat *format,
                                  Text *data) {
  if (const char *problem = parseWav(*contents, *format, *data))
    failInNode(instance, FIRN_NODE_FAILED, node, "the input %s", problem);
}

} // namespace firn::rt
