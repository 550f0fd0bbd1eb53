// Encodes PNG and JPEG, with the settings that TensorFlow gives the libraries.

#include "runtime/images/ImageOptions.h"
#include "runtime/text/Arena.h"

#include <png.h>
#include <setjmp.h>
#include <stdio.h>

#include <jpeglib.h>

namespace firn::rt {
namespace {

/// The rows of one image, and the file that they become.
struct Encoding {
  void reject(const char *message) const {
    failInNode(instance, FIRN_NODE_FAILED, node, "cannot encode the image: %s",
               message);
  }
  uint8_t *getRow(int64_t y) const {
    return pixels + y * width * channels * sampleBytes;
  }

  firn_instance *instance;
  const char *node;
  uint8_t *pixels;
  int64_t height, width, channels, sampleBytes = 1;
  TextWriter file = {instance, node};
};

} // namespace

//===----------------------------------------------------------------------===//
// PNG
//===----------------------------------------------------------------------===//

static Encoding &getEncoding(png_structp png) {
  return *static_cast<Encoding *>(png_get_error_ptr(png));
}

/// libpng may leave this by `longjmp`, so it has nothing to destroy.
static void writePng(png_structp png, png_infop info, int level) {
  constexpr int MostMemory = 9;
  constexpr int Colors[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                            PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
  Encoding &image = getEncoding(png);
  png_set_write_fn(
      png, nullptr,
      [](png_structp png, png_bytep bytes, size_t size) {
        getEncoding(png).file.write(
            {reinterpret_cast<char *>(bytes), int64_t(size)});
      },
      [](png_structp) {});
  png_set_compression_level(png, level);
  png_set_compression_mem_level(png, MostMemory);
  png_set_IHDR(png, info, image.width, image.height, int(8 * image.sampleBytes),
               Colors[image.channels - 1], PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  png_write_info(png, info);
  png_set_swap(png);
  for (int64_t y = 0; y < image.height; ++y)
    png_write_row(png, image.getRow(y));
  png_write_end(png, nullptr);
}

static void encodePng(Encoding &image, int level) {
  png_structp png = png_create_write_struct(
      PNG_LIBPNG_VER_STRING, &image,
      [](png_structp png, const char *message) {
        getEncoding(png).reject(message);
        png_longjmp(png, 1);
      },
      [](png_structp, const char *) {});
  png_infop info = png_create_info_struct(png);
  if (!info)
    image.reject("out of memory");
  else if (!setjmp(png_jmpbuf(png)))
    writePng(png, info, level);
  png_destroy_write_struct(&png, &info);
}

/// `shape` is the count of images, and then their height, width and channels.
extern "C" void firn_rt_encode_png(firn_instance *instance, const char *node,
                                   uint8_t *pixels, const int64_t *shape,
                                   int64_t sampleBytes, int64_t level,
                                   Text *files) {
  for (int64_t i = 0; i < shape[0] && !firn_rt_failed(instance); ++i) {
    Encoding image = {instance, node,     pixels,     shape[1],
                      shape[2], shape[3], sampleBytes};
    encodePng(image, int(level));
    files[i] = image.file.finish();
    pixels = image.getRow(image.height);
  }
}

//===----------------------------------------------------------------------===//
// JPEG
//===----------------------------------------------------------------------===//

namespace {
struct Encoder : jpeg_compress_struct {
  void flush(size_t size) {
    image->file.write({reinterpret_cast<char *>(chunk), int64_t(size)});
    destination.next_output_byte = chunk;
    destination.free_in_buffer = sizeof chunk;
  }

  Encoding *image;
  jpeg_error_mgr errors;
  jpeg_destination_mgr destination;
  jmp_buf escape;
  JOCTET chunk[4096];
};
} // namespace

static void handleError(j_common_ptr common) {
  auto *encoder =
      static_cast<Encoder *>(reinterpret_cast<j_compress_ptr>(common));
  char message[JMSG_LENGTH_MAX];
  encoder->errors.format_message(common, message);
  encoder->image->reject(message);
  longjmp(encoder->escape, 1);
}

static void setDestination(Encoder &encoder) {
  encoder.dest = &encoder.destination;
  encoder.dest->init_destination = [](j_compress_ptr self) {
    static_cast<Encoder *>(self)->flush(0);
  };
  encoder.dest->empty_output_buffer = [](j_compress_ptr self) -> boolean {
    static_cast<Encoder *>(self)->flush(sizeof Encoder::chunk);
    return TRUE;
  };
  encoder.dest->term_destination = [](j_compress_ptr self) {
    static_cast<Encoder *>(self)->flush(sizeof Encoder::chunk -
                                        self->dest->free_in_buffer);
  };
}

/// The library may leave this by `longjmp`, so it has nothing to destroy.
static void writeJpeg(Encoder &encoder, const JpegOptions &options, int quality,
                      Text marker) {
  const Encoding &image = *encoder.image;
  jpeg_create_compress(&encoder);
  setDestination(encoder);
  encoder.image_height = image.height;
  encoder.image_width = image.width;
  encoder.input_components = int(image.channels);
  encoder.in_color_space = image.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
  jpeg_set_defaults(&encoder);
  encoder.optimize_coding = boolean(options.isOptimized);
  encoder.density_unit = options.densityUnit;
  encoder.X_density = options.xDensity;
  encoder.Y_density = options.yDensity;
  jpeg_set_quality(&encoder, quality, TRUE);
  if (options.isProgressive)
    jpeg_simple_progression(&encoder);
  if (!options.halvesChroma)
    encoder.comp_info->h_samp_factor = encoder.comp_info->v_samp_factor = 1;
  jpeg_start_compress(&encoder, TRUE);
  if (marker.size)
    jpeg_write_marker(&encoder, JPEG_APP0 + 1,
                      reinterpret_cast<const JOCTET *>(marker.data),
                      marker.size);
  for (int64_t y = 0; y < image.height; ++y) {
    JSAMPROW row = image.getRow(y);
    jpeg_write_scanlines(&encoder, &row, 1);
  }
  jpeg_finish_compress(&encoder);
}

/// `marker` becomes an APP1 segment, unless it is empty.
extern "C" void firn_rt_encode_jpeg(firn_instance *instance, const char *node,
                                    uint8_t *pixels, const int64_t *shape,
                                    const JpegOptions *options, int64_t quality,
                                    const Text *marker, Text *file) {
  Encoding image = {instance, node, pixels, shape[0], shape[1], shape[2]};
  Encoder encoder = {};
  encoder.image = &image;
  encoder.err = jpeg_std_error(&encoder.errors);
  encoder.errors.error_exit = handleError;
  encoder.errors.emit_message = [](j_common_ptr, int) {};
  if (!setjmp(encoder.escape))
    writeJpeg(encoder, *options, int(quality), *marker);
  jpeg_destroy_compress(&encoder);
  *file = image.file.finish();
}

} // namespace firn::rt
