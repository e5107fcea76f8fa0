// Builds a table of primes in some six million steps, and only then decodes an image.
#define STB_IMAGE_IMPLEMENTATION
#include <stb/stb_image.h>

enum { LIMIT = 2000000 };
static char composite[LIMIT];

int main(int argc, char **argv) {
  if (argc < 2) return 2;
  for (long n = 2; n < LIMIT; n++)
    if (!composite[n])
      for (long multiple = n * n; multiple < LIMIT; multiple += n) composite[multiple] = 1;

  int width = 0, height, channels;
  stbi_image_free(stbi_load(argv[1], &width, &height, &channels, 0));
  return composite[width % LIMIT];
}
