// The seed gives both commands after the goal, and the bug needs them before it. Each
// record has a key of its own, so a copy does not help. With an argument it prints that seed.
#include "input.h"

static volatile int state;

__attribute__((noinline)) void obey(const uint8_t *record, uint32_t key) {
  if ((be32(record) ^ key) == 0x4f50454e) state |= 1;
  if ((be32(record + 4) ^ key) == 0x53485554) state |= 2;
}

int main(int argc, char **argv) {
  static volatile int *volatile places[] = {&sink, &sink, &sink, NULL};
  if (argc > 1) {
    printf("%08d", argv[1][0]), put32(0x4f50454e ^ 0x22222222), put32(0x53485554 ^ 0x22222222), printf("%08d", 0);
    return 0;
  }
  read_input();
  if (size > 20) obey(in, 0x11111111);
  decoys(in + 16);
  sink = *places[state]; // GOAL
  if (size > 20) obey(in + 8, 0x22222222);
}
