// A table's key is one field in a large file, nearly all of which must stay as it is.
// With an argument it prints a seed.
#include "input.h"

enum { KEY = 2500, LENGTH = 4000 };

__attribute__((noinline)) static void common(void) { sink = 2; }

__attribute__((noinline)) static void rare(void) {
  sink = 1; // GOAL
}

static struct {
  uint32_t type;
  void (*decode)(void);
} codecs[16];

static uint8_t payload(int at) { return at * 167 ^ at >> 3; }

int main(int argc, char **argv) {
  for (uint8_t i = 0; i < 16; i++) codecs[i].type = fnv(&i, 1), codecs[i].decode = common;
  codecs[12 + !!getenv("UNSET")].decode = rare;
  if (argc > 1) {
    for (int at = 0; at < LENGTH; at++) at == KEY ? put32(codecs[3 + argv[1][0] - '0'].type), at += 3 : putchar(payload(at));
    return 0;
  }
  read_input();
  uint8_t damage = 0;
  for (int at = 0; at < LENGTH; at++) damage |= (in[at] ^ payload(at)) & -(at < KEY || at >= KEY + 4);
  for (volatile int i = 0; i < 16 && !damage; i++)
    if (codecs[i].type == be32(in + KEY)) return codecs[i].decode(), 0;
}
