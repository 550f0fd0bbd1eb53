// Decodes an image of whichever format it is in, as all of TensorFlow's
// decoding ops do.

#include "runtime/images/Image.h"

namespace firn::rt {

void Image::reject(const char *problem, const char *detail) const {
  failInNode(instance, FIRN_NODE_FAILED, node, "cannot decode the %s: %s%s",
             format, problem, detail);
}

uint8_t *Image::allocate(ImageShape size, int64_t bytesPerSample) {
  // TensorFlow's limit, which keeps a small file from asking for any memory.
  constexpr double MaxSamples = 1 << 29;
  if (size.frames <= 0 || size.height <= 0 || size.width <= 0) {
    reject("it has no pixels");
    return nullptr;
  }
  if (double(size.frames) * double(size.height) * double(size.width) *
          double(size.channels) >=
      MaxSamples) {
    reject("it is too large: the limit is 2^29 samples");
    return nullptr;
  }
  shape = size;
  sampleBytes = bytesPerSample;
  return bytes.extend(size.frames * size.height * size.width * size.channels *
                      bytesPerSample);
}

static void decode(Text file, Image &image) {
  constexpr struct {
    Text magic;
    const char *name;
    void (*decode)(Text, Image &);
  } Formats[] = {{literal("\xff\xd8\xff"), "JPEG", decodeJpeg},
                 {literal("\x89PNG\r\n\x1a\n"), "PNG", decodePng},
                 {literal("GIF8"), "GIF", decodeGif},
                 {literal("BM"), "BMP", decodeBmp}};
  for (const auto &format : Formats) {
    if (!startsWith(file, format.magic))
      continue;
    image.format = format.name;
    if (image.options.isCropped && format.decode != decodeJpeg)
      return image.reject("only a JPEG can be cropped as it is decoded");
    return format.decode(file, image);
  }
  file.size = __builtin_elementwise_min(file.size, int64_t{16});
  image.reject("it is no JPEG, PNG, GIF or BMP file, and starts with ",
               Quoted(file).text);
}

/// Gives the shape, the bytes of each sample, and the bytes of all.
extern "C" void firn_rt_decode_image(firn_instance *instance, const char *node,
                                     const Text *file,
                                     const ImageOptions *options,
                                     ImageShape *shape, int64_t *sampleBytes,
                                     SizedResult *results) {
  Image image(instance, node, *options);
  decode(*file, image);
  *shape = image.shape;
  *sampleBytes = image.sampleBytes;
  results[0] = image.bytes.release();
}

extern "C" void firn_rt_measure_jpeg(firn_instance *instance, const char *node,
                                     const Text *file, ImageShape *shape) {
  ImageOptions options = {};
  Image image(instance, node, options);
  image.format = "JPEG";
  measureJpeg(*file, image);
  *shape = image.shape;
}

} // namespace firn::rt
