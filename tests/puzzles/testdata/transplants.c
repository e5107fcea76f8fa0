// One kind of input shows what a field may hold. The goal needs that value in another kind,
// which only hashes it. With an argument it prints a seed of either kind.
#include "input.h"

static volatile uint32_t bias = 0x01020304;

int main(int argc, char **argv) {
  if (argc > 1) return printf(argv[1][0] == '0' ? "%020dcompression=none%020d" : "%01200dcompression=none%0400d", 1, 2) < 0;
  read_input();
  volatile size_t length = size;
  if (length < 100 && be32(in + 32) + bias == 0x7f3c9a61) sink = 2;
  if (length > 1500 && fnv(in + 1212, 4) == fnv((const uint8_t *)"\x7e\x3a\x97\x5d", 4)) {
    sink = 1; // GOAL
  }
}
