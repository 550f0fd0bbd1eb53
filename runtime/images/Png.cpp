// Decodes PNG with libpng.

#include "runtime/images/Image.h"

#include <png.h>

namespace firn::rt {

static void read(png_structp png, png_bytep to, size_t size) {
  Text &rest = *static_cast<Text *>(png_get_io_ptr(png));
  if (size > size_t(rest.size))
    png_error(png, "the file is cut short");
  memcpy(to, rest.data, size);
  rest = dropFront(rest, int64_t(size));
}

/// Asks for TensorFlow's conversions, and returns the number of channels.
static int64_t chooseChannels(png_structp png, png_infop info, int64_t wanted) {
  int color = png_get_color_type(png, info);
  int depth = png_get_bit_depth(png, info);
  bool hasKey = png_get_valid(png, info, PNG_INFO_tRNS);
  bool hasAlpha = color & PNG_COLOR_MASK_ALPHA;
  bool isGray = !(color & PNG_COLOR_MASK_COLOR);
  int64_t channels = wanted ? wanted
                     : color == PNG_COLOR_TYPE_PALETTE
                         ? 3 + hasKey
                         : png_get_channels(png, info);
  if (channels % 2) {
    if (hasKey || hasAlpha)
      png_set_strip_alpha(png);
  } else if (hasKey && !hasAlpha) {
    png_set_tRNS_to_alpha(png);
  } else if (!hasAlpha) {
    png_set_add_alpha(png, (1 << depth) - 1, PNG_FILLER_AFTER);
  }
  png_set_packing(png);
  if (color == PNG_COLOR_TYPE_PALETTE)
    png_set_palette_to_rgb(png);
  if (isGray && depth < 8)
    png_set_expand_gray_1_2_4_to_8(png);
  if (channels < 3 && !isGray)
    png_set_rgb_to_gray(png, PNG_ERROR_ACTION_NONE, 0.299, 0.587);
  if (channels >= 3 && isGray)
    png_set_gray_to_rgb(png);
  return channels;
}

/// libpng may leave this by `longjmp`, so it has nothing to destroy.
static void readPixels(png_structp png, png_infop info, Image &image) {
  png_read_info(png, info);
  int64_t channels = chooseChannels(png, info, image.options.channels);
  bool isDeep = image.options.isDeep;
  bool widens = isDeep && png_get_bit_depth(png, info) <= 8;
  if (isDeep)
    png_set_swap(png);
  else
    png_set_strip_16(png);
  int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);

  int64_t height = png_get_image_height(png, info);
  int64_t width = png_get_image_width(png, info);
  uint8_t *pixels = image.allocate({1, height, width, channels}, 1 + isDeep);
  if (!pixels)
    return;
  int64_t stride = width * channels * (isDeep && !widens ? 2 : 1);
  if (png_get_rowbytes(png, info) != size_t(stride))
    return image.reject("its pixels cannot be given that many channels");
  for (int pass = 0; pass < passes; ++pass)
    for (int64_t y = 0; y < height; ++y)
      png_read_row(png, pixels + y * stride, nullptr);
  png_read_end(png, info);
  for (int64_t i = widens ? height * stride : 0; i-- > 0;)
    pixels[2 * i] = pixels[2 * i + 1] = pixels[i];
}

static Image *getImage(png_structp png) {
  return static_cast<Image *>(png_get_mem_ptr(png));
}

void decodePng(Text file, Image &image) {
  png_structp png = png_create_read_struct_2(
      PNG_LIBPNG_VER_STRING, nullptr,
      [](png_structp png, const char *message) {
        getImage(png)->reject(message);
        png_longjmp(png, 1);
      },
      [](png_structp, const char *) {}, &image,
      [](png_structp png, png_alloc_size_t size) {
        Image *image = getImage(png);
        return firn_rt_alloc(image->instance, image->node, int64_t(size));
      },
      [](png_structp png, void *block) {
        firn_rt_free(getImage(png)->instance, block);
      });
  png_infop info = png_create_info_struct(png);
  if (!info) {
    image.reject("out of memory");
  } else if (!setjmp(png_jmpbuf(png))) {
    png_set_read_fn(png, &file, read);
    readPixels(png, info, image);
  }
  png_destroy_read_struct(&png, &info, nullptr);
}

} // namespace firn::rt
