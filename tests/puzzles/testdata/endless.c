// Getting past the magic number hangs the program, unless a count is small as well.
#include "input.h"

int main(void) {
  read_input();
  if (size < 12 || be32(in) != 0xcafed00d) return 0;
  for (uint32_t left = (uint8_t)(in[4] ^ 0x5a) >> 3 << 26; left > 0; left--) sink = 0;
  if (be32(in + 8) != 0x600dcafe) return 1;
  sink = 1; // GOAL
}
