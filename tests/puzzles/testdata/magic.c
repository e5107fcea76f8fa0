// Magic numbers of three widths, one of them computed.
#include "input.h"

int main(void) {
  read_input();
  uint64_t wide;
  uint16_t narrow;
  memcpy(&wide, in + 4, sizeof wide);
  memcpy(&narrow, in + 12, sizeof narrow);
  if (size < 24 || be32(in) != 0xcafed00d) return 0;
  if (wide != 0x1122334455667788) return 1;
  if (narrow != 31337) return 2;
  if (be32(in + 16) * 3 + 7 != 0x5eed5eed) return 3;
  sink = 1; // GOAL
}
