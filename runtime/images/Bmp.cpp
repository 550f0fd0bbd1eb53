// Decodes uncompressed BMP.

#include "runtime/images/Image.h"
#include "runtime/wire/Protobuf.h"

namespace firn::rt {

void decodeBmp(Text file, Image &image) {
  ByteReader header(file);
  header.bytes(10);
  int64_t start = header.fixed<uint32_t>();
  header.bytes(4);
  int64_t width = header.fixed<int32_t>(), rows = header.fixed<int32_t>();
  header.bytes(2);
  int64_t stored = header.fixed<uint16_t>() / 8;
  if (header.isDamaged())
    return image.reject("the file is cut short");
  if (stored != 1 && stored != 3 && stored != 4)
    return image.reject("it must have 8, 24 or 32 bits for each pixel");
  int64_t channels = image.options.channels ? image.options.channels : stored;
  if (channels == 1 && stored != 1)
    return image.reject("a BMP in colour cannot be given 1 channel");

  // The rows go upwards, unless their number is negative.
  int64_t height = __builtin_elementwise_abs(rows);
  int64_t stride = (stored * width + 3) / 4 * 4;
  uint8_t *next = image.allocate({1, height, width, channels});
  if (!next)
    return;
  if (start + (height - 1) * stride + width * stored > file.size)
    return image.reject("the file is cut short, or compressed");
  for (int64_t y = 0; y < height; ++y) {
    const char *pixel =
        file.data + start + (rows < 0 ? y : height - 1 - y) * stride;
    for (int64_t x = 0; x < width; ++x, pixel += stored, next += channels) {
      next[0] = pixel[stored > 1 ? 2 : 0];
      if (channels > 1) {
        next[1] = pixel[stored > 1];
        next[2] = pixel[0];
      }
      if (channels == 4)
        next[3] = stored == 4 ? pixel[3] : 255;
    }
  }
}

} // namespace firn::rt
