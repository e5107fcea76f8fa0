// Decodes a PNG file with its palette reduced to 16 colours.
#include <stdint.h>
#include <string.h>

#include "png.h"

struct source {
  const uint8_t *data;
  size_t size;
};

static void read_bytes(png_structp png, png_bytep to, size_t count) {
  struct source *from = png_get_io_ptr(png);
  if (count > from->size) png_error(png, "truncated");
  memcpy(to, from->data, count);
  from->data += count;
  from->size -= count;
}

static void leave(png_structp png, png_const_charp message) { (void)message, png_longjmp(png, 1); }
static void ignore(png_structp png, png_const_charp message) { (void)png, (void)message; }

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  struct source from = {data, size};
  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, NULL, leave, ignore);
  png_infop info = png_create_info_struct(png);
  if (!setjmp(png_jmpbuf(png))) {
    png_set_read_fn(png, &from, read_bytes);
    png_set_user_limits(png, 1024, 1024);
    png_read_info(png, info);
    png_colorp palette;
    int colors;
    if (png_get_PLTE(png, info, &palette, &colors)) png_set_quantize(png, palette, colors, 16, NULL, 0);
    png_uint_32 rows = png_set_interlace_handling(png) * png_get_image_height(png, info);
    png_read_update_info(png, info);
    while (rows--) png_read_row(png, NULL, NULL);
  }
  png_destroy_read_struct(&png, &info, NULL);
  return 0;
}
