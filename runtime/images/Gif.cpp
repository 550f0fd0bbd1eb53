// Decodes GIF with giflib.

#include "runtime/images/Image.h"

#include <gif_lib.h>

namespace firn::rt {

namespace {
struct Source {
  Text rest;
  /// Some programs leave it out, and TensorFlow does not miss it.
  Text trailer = literal(";");
};
} // namespace

static int read(GifFileType *gif, GifByteType *to, int wanted) {
  Source &source = *static_cast<Source *>(gif->UserData);
  Text &rest = source.rest.size ? source.rest : source.trailer;
  int64_t size = __builtin_elementwise_min(int64_t{wanted}, rest.size);
  memcpy(to, rest.data, size);
  rest = dropFront(rest, size);
  return int(size);
}

/// Draws over what is there, as TensorFlow does whatever the file asks for.
static void drawFrame(GifFileType &gif, int number, const Image &image,
                      uint8_t *pixels) {
  const GifImageDesc &box = gif.SavedImages[number].ImageDesc;
  const ColorMapObject *colors = box.ColorMap ? box.ColorMap : gif.SColorMap;
  if (!colors)
    return image.reject("a frame has no colours");
  GraphicsControlBlock control;
  DGifSavedExtensionToGCB(&gif, number, &control);
  auto [frames, height, width, channels] = image.shape;
  for (int64_t y = 0; y < box.Height && box.Top + y < height; ++y)
    for (int64_t x = 0; x < box.Width && box.Left + x < width; ++x) {
      int index = gif.SavedImages[number].RasterBits[y * box.Width + x];
      if (index == control.TransparentColor)
        continue;
      if (index >= colors->ColorCount)
        return image.reject("a pixel has a colour that is not in the palette");
      memcpy(pixels + ((box.Top + y) * width + box.Left + x) * channels,
             &colors->Colors[index], channels);
    }
}

static void drawFrames(GifFileType &gif, Image &image) {
  ImageOptions::Frames wanted = image.options.frames;
  if (wanted == ImageOptions::Still && gif.ImageCount > 1)
    return image.reject("it is an animation; use DecodeGif");
  ImageShape shape = {gif.ImageCount, 0, 0, 3};
  for (int i = 0; i < gif.ImageCount; ++i) {
    const GifImageDesc &box = gif.SavedImages[i].ImageDesc;
    shape.height = __builtin_elementwise_max(shape.height, int64_t{box.Height});
    shape.width = __builtin_elementwise_max(shape.width, int64_t{box.Width});
  }
  if (wanted == ImageOptions::First && shape.frames > 1)
    shape.frames = 1;
  uint8_t *pixels = image.allocate(shape);
  int64_t size = shape.height * shape.width * shape.channels;
  for (int i = 0; pixels && i < shape.frames; ++i, pixels += size) {
    if (i)
      memcpy(pixels, pixels - size, size);
    else
      memset(pixels, 0, size);
    drawFrame(gif, i, image, pixels);
  }
}

void decodeGif(Text file, Image &image) {
  if (image.options.frames == ImageOptions::ByFormat)
    return image.reject("it would have rank 4, where other formats have 3; "
                        "set expand_animations=False, or use DecodeGif");
  if (image.options.channels && image.options.channels != 3)
    return image.reject("a GIF can only be given 3 channels");
  int error = 0;
  Source source = {file};
  GifFileType *gif = DGifOpen(&source, read, &error);
  if (gif && DGifSlurp(gif) == GIF_OK) {
    drawFrames(*gif, image);
  } else {
    const char *message = GifErrorString(gif ? gif->Error : error);
    image.reject(message ? message : "it is damaged");
  }
  if (gif)
    DGifCloseFile(gif, &error);
}

} // namespace firn::rt
