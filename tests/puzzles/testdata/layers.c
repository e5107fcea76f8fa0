// A zlib stream behind its length. With an argument it prints a seed.
#include "input.h"
#include <zlib.h>

int main(int argc, char **argv) {
  static const char text[] = "abcabcabcabcabcabcabcabcabcabcabcabc";
  uint8_t out[256];
  uLongf n = sizeof out;
  if (argc > 1) {
    compress(out, &n, (const uint8_t *)text, sizeof text);
    put32(n);
    return !fwrite(out, 1, n, stdout);
  }
  read_input();
  if (size < 4 || be32(in) != size - 4 || uncompress(out, &n, in + 4, size - 4) != Z_OK || n < 20) return 1;
  if (be32(out + 12) == 0x0badf00d)
    sink = 1; // GOAL
}
