// The margin of the bug's object hides behind that of another, which is always used to its end.
#include "input.h"

__attribute__((noinline)) static void peek(volatile char *table, unsigned index) {
  sink = table[index]; // GOAL
}

__attribute__((noinline)) static char *make(void) {
  char *table = calloc(1, 3950);
  sink = 0;
  return table;
}

int main(int argc, char **argv) {
  if (argc > 1) return printf("0123456789abcdef") < 0;
  read_input();
  peek(make(), 3949);
  unsigned index = 0;
#pragma clang loop unroll(full)
  for (int i = 0; i < 16; i++) index += in[i] ^ (uint8_t)(i * 37 + 11);
  peek(calloc(1, 3950), index);
}
