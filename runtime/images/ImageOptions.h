// How the compiler tells the runtime what to make of an image file.

#ifndef FIRN_RUNTIME_IMAGES_IMAGEOPTIONS_H
#define FIRN_RUNTIME_IMAGES_IMAGEOPTIONS_H

#include <stdint.h>

namespace firn::rt {

/// Is passed as a vector of int64.
struct ImageOptions {
  /// 0 for as many as the file has.
  int64_t channels = 0;
  /// Whether a PNG is to give 16 bits for each sample.
  int64_t isDeep = false;
  enum Frames : int64_t {
    /// The result has no axis of frames, and an animation is an error.
    Still,
    /// It has none, and an animation gives its first.
    First,
    /// It has one.
    All,
    /// It would have one for a GIF alone, which is therefore an error.
    ByFormat,
  } frames = Still;

  // Of JPEG alone. The crop window comes last.
  int64_t ratio = 1, isFancy = true, isAccurate = false;
  int64_t acceptsTruncated = false, isCropped = false;
  int64_t top = 0, left = 0, height = 0, width = 0;
};

/// The attributes of EncodeJpeg.
struct JpegOptions {
  int64_t isProgressive, isOptimized, halvesChroma;
  /// 1 for inches and 2 for centimetres.
  int64_t densityUnit, xDensity, yDensity;
};

} // namespace firn::rt

#endif
