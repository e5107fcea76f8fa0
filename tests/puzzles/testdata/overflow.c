// The goal is easy to reach, and overflows only for a few values, on the same path.
#include "input.h"

int main(void) {
  read_input();
  if (size < 8 || memcmp(in, "TBL1", 4)) return 0;
  char *volatile table = malloc(250);
  table[in[6]] = 1; // GOAL
  sink = table[in[6]];
  free(table);
}
