// Records with a hash each, in a file that has one too. With an argument it prints a seed.
#include "input.h"

__attribute__((noinline)) static int is_sealed(const uint8_t *p, size_t n) { return be32(p + n) == fnv(p, n); }

int main(int argc, char **argv) {
  if (argc > 1) {
    uint8_t file[24] = "TEXTabcd....NOTEefgh";
    for (int at = 0; at < 24; at += 12)
      for (int i = 0; i < 4; i++) file[at + 8 + i] = fnv(file + at, 8) >> (24 - 8 * i);
    fwrite(file, 1, sizeof file, stdout);
    printf("%010u", fnv(file, sizeof file));
    return 0;
  }
  read_input();
  if (size != 34 || strtoul((char *)in + 24, NULL, 10) != fnv(in, 24)) return 1;
  for (size_t at = 0; at < 24; at += 12) {
    if (!is_sealed(in + at, 8)) return 2;
    if (!memcmp(in + at, "EXIF", 4) && be32(in + at + 4) == 0x0badf00d)
      sink = 1; // GOAL
  }
}
