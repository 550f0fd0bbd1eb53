// Decodes JPEG with libjpeg-turbo.

#include "runtime/images/Image.h"

#include <setjmp.h>
#include <stdio.h>

#include <jpeglib.h>
// This needs the above.
#include <jerror.h>

namespace firn::rt {
namespace {

struct Decoder : jpeg_decompress_struct {
  Image *image;
  jpeg_error_mgr errors;
  jmp_buf escape;
};

} // namespace

static void handleError(j_common_ptr common) {
  auto *decoder =
      static_cast<Decoder *>(reinterpret_cast<j_decompress_ptr>(common));
  char message[JMSG_LENGTH_MAX];
  decoder->errors.format_message(common, message);
  decoder->image->reject(message);
  longjmp(decoder->escape, 1);
}

/// The library is at the end of the file. Like TensorFlow, recovery first
/// repeats the bytes that the library has not yet marked as read, and then ends
/// the image.
static boolean handleEnd(j_decompress_ptr decoder) {
  static constexpr JOCTET End[] = {0xff, JPEG_EOI};
  jpeg_source_mgr &source = *decoder->src;
  if (!static_cast<Decoder *>(decoder)->image->options.acceptsTruncated ||
      source.next_input_byte == End + sizeof End)
    ERREXIT(decoder, JWRN_JPEG_EOF);
  if (!source.bytes_in_buffer) {
    source.next_input_byte = End;
    source.bytes_in_buffer = sizeof End;
  }
  return TRUE;
}

/// Reads the header, and then calls `use`, which may be left by `longjmp`.
static void withDecoder(Text file, Image &image, void (*use)(Decoder &)) {
  Decoder decoder = {};
  decoder.image = &image;
  decoder.err = jpeg_std_error(&decoder.errors);
  decoder.errors.error_exit = handleError;
  decoder.errors.emit_message = [](j_common_ptr, int) {};
  if (!setjmp(decoder.escape)) {
    jpeg_create_decompress(&decoder);
    jpeg_mem_src(&decoder, reinterpret_cast<const uint8_t *>(file.data),
                 file.size);
    decoder.src->fill_input_buffer = handleEnd;
    jpeg_read_header(&decoder, TRUE);
    use(decoder);
  }
  jpeg_destroy_decompress(&decoder);
}

/// Adobe's programs store the inks inverted.
static void convertInks(const uint8_t *cmyk, int64_t width, bool isInverted,
                        uint8_t *rgb) {
  int flip = isInverted ? 0 : 255;
  for (int64_t x = 0; x < width; ++x, cmyk += 4)
    for (int i = 0; i < 3; ++i)
      *rgb++ = (cmyk[i] ^ flip) * (cmyk[3] ^ flip) / 255;
}

static void readPixels(Decoder &decoder) {
  Image &image = *decoder.image;
  const ImageOptions &options = image.options;
  int64_t channels = options.channels;
  if (!channels)
    channels = __builtin_elementwise_min(decoder.num_components, 3);
  if (channels != 1 && channels != 3)
    return image.reject("a JPEG can be given 1 or 3 channels");
  bool hasInks = channels == 3 && (decoder.jpeg_color_space == JCS_CMYK ||
                                   decoder.jpeg_color_space == JCS_YCCK);
  decoder.out_color_space = hasInks         ? JCS_CMYK
                            : channels == 3 ? JCS_RGB
                                            : JCS_GRAYSCALE;
  decoder.do_fancy_upsampling = boolean(options.isFancy);
  decoder.scale_num = 1;
  decoder.scale_denom = options.ratio;
  decoder.dct_method = options.isAccurate ? JDCT_ISLOW : JDCT_IFAST;
  jpeg_calc_output_dimensions(&decoder);

  int64_t height = decoder.output_height, width = decoder.output_width;
  // The library may hold the whole image, whatever part of it is wanted.
  uint8_t *pixels = image.allocate({1, height, width, channels});
  if (!pixels)
    return;
  jpeg_start_decompress(&decoder);
  int64_t margin = 0;
  if (options.isCropped) {
    if (options.top < 0 || options.left < 0 || options.height <= 0 ||
        options.width <= 0 || options.top + options.height > height ||
        options.left + options.width > width)
      return image.reject("the crop window is empty or outside the image");
    image.shape.height = height = options.height;
    image.shape.width = width = options.width;
    image.bytes.truncate(height * width * channels);
    // These grow to whole blocks.
    JDIMENSION left = options.left, columns = width;
    jpeg_crop_scanline(&decoder, &left, &columns);
    jpeg_skip_scanlines(&decoder, options.top);
    margin = (options.left - left) * decoder.output_components;
  }

  JSAMPARRAY line = decoder.mem->alloc_sarray(
      reinterpret_cast<j_common_ptr>(&decoder), JPOOL_IMAGE,
      decoder.output_width * decoder.output_components, 1);
  for (int64_t y = 0; y < height; ++y, pixels += width * channels) {
    jpeg_read_scanlines(&decoder, hasInks || options.isCropped ? line : &pixels,
                        1);
    if (hasInks)
      convertInks(*line + margin, width, decoder.saw_Adobe_marker, pixels);
    else if (options.isCropped)
      memcpy(pixels, *line + margin, width * channels);
  }
  if (decoder.output_scanline == decoder.output_height)
    jpeg_finish_decompress(&decoder);
}

void decodeJpeg(Text file, Image &image) {
  withDecoder(file, image, readPixels);
}

void measureJpeg(Text file, Image &image) {
  withDecoder(file, image, [](Decoder &decoder) {
    decoder.image->shape = {1, decoder.image_height, decoder.image_width,
                            decoder.num_components};
  });
}

} // namespace firn::rt
