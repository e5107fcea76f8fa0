// An index that no branch depends on, and that few inputs take past the end.
#include "input.h"

int main(int argc, char **argv) {
  if (argc > 1) return printf("0123456789abcdef") < 0;
  read_input();
  volatile char *table = calloc(1, 3950);
  unsigned index = 0;
#pragma clang loop unroll(full)
  for (int i = 0; i < 16; i++) index += in[i] ^ (uint8_t)(i * 37 + 11);
  sink = table[index]; // GOAL
}
