// Decodes a PNG file to RGB over a white background, with libpng's simplified API.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "png.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  png_image image = {.version = PNG_IMAGE_VERSION};
  if (!png_image_begin_read_from_memory(&image, data, size)) return 0;
  if ((uint64_t)image.width * image.height <= 1 << 20) {
    image.format = PNG_FORMAT_RGB;
    void *pixels = malloc(PNG_IMAGE_SIZE(image));
    if (pixels) png_image_finish_read(&image, NULL, memset(pixels, 0xff, PNG_IMAGE_SIZE(image)), 0, NULL);
    free(pixels);
  }
  png_image_free(&image);
  return 0;
}
