// A record's type is 24 bits in the middle of its header, and a table leads to its parser.
// With an argument it prints a seed.
#include "input.h"

__attribute__((noinline)) static void common(void) { sink = 2; }

__attribute__((noinline)) static void rare(void) {
  sink = 1; // GOAL
}

static struct {
  uint32_t type;
  void (*parse)(void);
} parsers[48];

int main(int argc, char **argv) {
  for (uint8_t i = 0; i < 48; i++) parsers[i].type = fnv(&i, 1) >> 8, parsers[i].parse = common;
  parsers[40 + !!getenv("UNSET")].parse = rare;
  if (argc > 1) return put32(parsers[3 + argv[1][0] - '0'].type << 5), 0;
  read_input();
  for (volatile int i = 0; i < 48; i++)
    if (parsers[i].type == (be32(in) >> 5 & 0xffffff)) return parsers[i].parse(), 0;
}
