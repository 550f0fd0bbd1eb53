// What the decoders of the image formats share.

#ifndef FIRN_RUNTIME_IMAGES_IMAGE_H
#define FIRN_RUNTIME_IMAGES_IMAGE_H

#include "runtime/core/Growing.h"
#include "runtime/images/ImageOptions.h"
#include "runtime/text/Text.h"

namespace firn::rt {

struct ImageShape {
  int64_t frames, height, width, channels;
};

/// An image on its way out of a file.
struct Image {
  Image(firn_instance *instance, const char *node, const ImageOptions &options)
      : instance(instance), node(node), options(options),
        bytes(instance, node) {}

  /// Sets the shape, and returns room for its samples. Null if the call has
  /// failed.
  uint8_t *allocate(ImageShape size, int64_t bytesPerSample = 1);
  /// Fails the call.
  void reject(const char *problem, const char *detail = "") const;

  firn_instance *instance;
  const char *node;
  const ImageOptions &options;
  const char *format = "image";
  ImageShape shape = {};
  int64_t sampleBytes = 1;
  Growing<uint8_t> bytes;
};

/// Each fills `image`, or fails the call.
void decodeBmp(Text file, Image &image);
void decodeGif(Text file, Image &image);
void decodeJpeg(Text file, Image &image);
void decodePng(Text file, Image &image);

/// Sets only the shape, as the file states it.
void measureJpeg(Text file, Image &image);

} // namespace firn::rt

#endif
