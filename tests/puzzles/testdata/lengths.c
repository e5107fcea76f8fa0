// Nested records whose length fields must add up.
#include "input.h"

int main(void) {
  read_input();
  if (size < 8 || memcmp(in, "RECS", 4) || be32(in + 4) != size - 8) return 0;
  for (size_t at = 8; at + 2 <= size;) {
    size_t tag = in[at], length = in[at + 1];
    if (length > size - at - 2) return 1;
    if (tag == 0xa7 && length > 40 && be32(in + at + length - 2) == 0x0badf00d)
      sink = 1; // GOAL
    at += 2 + length;
  }
}
